"""Code for Triton's own functions to run. It has their globals then, so it imports what it needs."""

from typing import Any


def call_do_bench(*args: Any, **kwargs: Any) -> Any:
    from gpusim._triton.benchmark import do_bench

    return do_bench(*args, **kwargs)


def call_do_bench_cudagraph(*args: Any, **kwargs: Any) -> Any:
    from gpusim._triton.benchmark import do_bench_cudagraph

    return do_bench_cudagraph(*args, **kwargs)
