from .._hooks import Versions

TORCH = Versions("torch", (2, 10), (2, 16))
