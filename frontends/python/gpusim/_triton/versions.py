from .._hooks import Versions

TRITON = Versions("triton", (3, 6), (3, 9))
