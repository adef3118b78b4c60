"""Triton on a simulated device: a driver in place of NVIDIA's, and benchmarks that read simulated time.

Triton compiles as it would for the config's chip. Its PTX is then loaded with the ptxas and the flags that it used.
"""

from typing import Any

from .._activation import Activation
from .versions import TRITON


def install(triton: Any, activation: Activation) -> None:
    TRITON.check("the simulation of its kernels")
    try:
        from . import autotune, benchmark, driver
    except ImportError as error:
        raise TRITON.error(f"lacks a hook: {error}") from None

    driver.install(activation)
    autotune.install(activation)
    benchmark.install(activation)
