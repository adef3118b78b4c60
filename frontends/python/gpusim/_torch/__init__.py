"""torch's `cuda` device, served from the host's memory.

Every tensor is really a CPU tensor, and torch's own operators run on the CPU. Only the program is told otherwise: torch's own
code gets the truth, so that it takes the paths that work.

Both sides draw random numbers from the CPU's one seed. An operator from `Library.impl` runs its CPU code. Types such as
`torch.cuda.FloatTensor` give torch's own error, and `torch.load` needs `map_location` to put a tensor on the card.
"""

import threading
from typing import Any

from .._activation import Activation
from .versions import TORCH


def install(torch: Any, activation: Activation) -> None:
    TORCH.check('device="cuda"')
    try:
        from . import autocast, cuda, operators
        from .tensors import CudaOnHost
    except ImportError as error:
        raise TORCH.error(f"lacks a hook: {error}") from None

    hooks = activation.hooks
    run_backward, start = TORCH.find(torch.autograd, "_engine_run_backward"), threading.Thread.start

    def backward(*args: Any, **kwargs: Any) -> Any:
        # A mode is off within a call that it handles, and so would be in every backward function.
        with CudaOnHost(activation):
            return run_backward(*args, **kwargs)

    def start_with_mode(thread: Any) -> None:
        # Each thread has its own modes.
        run = thread.run

        def run_with_mode() -> None:
            del thread.run
            with CudaOnHost(activation):
                run()

        thread.run = run_with_mode
        start(thread)

    cuda.install(activation)
    autocast.install(activation)
    operators.install(activation)
    hooks.set(torch.autograd, "_engine_run_backward", backward)
    hooks.set(threading.Thread, "start", start_with_mode)
    hooks.enter_context(CudaOnHost(activation))
