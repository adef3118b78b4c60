"""How close gpusim's autotuner comes to the card's best, on the kernels of examples/triton.

python benches/python/autotune.py --record FILE    # on a card: times every candidate with Triton's own autotuner
python benches/python/autotune.py [FILE]           # with no card: tunes again, and looks each winner up in the file
"""

import argparse
import importlib
import json
import math
import statistics
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
import triton

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent.parent / "examples" / "triton"))
ROUNDS_ON_CARD = 3


def problems() -> Iterator[tuple[str, Any, Callable[[], object]]]:
    """Each has its name, its tuned kernel, and a call that launches that."""
    vector_add, softmax, matmul, layer_norm, attention = map(
        importlib.import_module, ("vector_add", "softmax", "matmul", "layer_norm", "attention")
    )

    def random(*shape: int, dtype: Any = torch.float16) -> Any:
        return torch.randn(shape, device="cuda").to(dtype)

    def add(n: int) -> object:
        return vector_add.add(random(n, dtype=torch.float32), random(n, dtype=torch.float32))

    def normalise(rows: int, columns: int) -> None:
        inputs = [random(*shape).requires_grad_() for shape in ((rows, columns), (columns,), (columns,))]
        layer_norm.LayerNorm.apply(*inputs).backward(random(rows, columns))

    kinds: list[tuple[str, Any, Callable[..., object], list[tuple[int, ...]]]] = [
        ("vector add", vector_add.add_kernel, add, [(1 << 20,), (1 << 24,)]),
        (
            "softmax",
            softmax.softmax_kernel,
            lambda *shape: softmax.softmax(random(*shape, dtype=torch.float32)),
            [(8192, 256), (4096, 2048)],
        ),
        (
            "matmul",
            matmul.matmul_kernel,
            lambda m, n, k: matmul.matmul(random(m, k), random(k, n)),
            [(1024, 1024, 1024), (2048, 2048, 2048)],
        ),
        ("layer norm", layer_norm.backward_kernel, normalise, [(2048, 1024), (4096, 2048)]),
        (
            "attention",
            attention.attention_kernel,
            lambda *shape: attention.attention(random(*shape), random(*shape), random(*shape)),
            [(16, 1024, 64), (8, 2048, 128)],
        ),
    ]
    for name, kernel, call, sizes in kinds:
        for size in sizes:
            yield f"{name} {'x'.join(map(str, size))}", kernel, lambda call=call, size=size: call(*size)  # type: ignore[misc]


def tune(kernel: Any, call: Callable[[], object]) -> dict[str, float]:
    """The microseconds of each candidate that fits."""
    kernel.cache.clear()
    call()
    return {
        " ".join(f"{name}={value}" for name, value in config.all_kwargs().items() if name != "num_ctas"): 1000
        * times[0]
        for config, times in kernel.configs_timings.items()
        if math.isfinite(times[0])
    }


def record(path: Path) -> None:
    times = {}
    for name, kernel, call in problems():
        rounds = [tune(kernel, call) for _ in range(ROUNDS_ON_CARD)]
        times[name] = {config: round(statistics.median(own[config] for own in rounds), 2) for config in rounds[0]}
    recording = {"card": torch.cuda.get_device_name(), "triton": triton.__version__, "microseconds": times}
    path.write_text(json.dumps(recording, indent=1) + "\n")


def score(path: Path, only: str, verbose: bool) -> float:
    import gpusim

    recording, regrets = json.loads(path.read_text()), []
    if recording["triton"] != triton.__version__:
        sys.exit(f"error: {path} was recorded with Triton {recording['triton']}, whose kernels are other ones")
    print(f"{'Problem':28} Candidates  Card's best  Of the pick  Regret  Simulated")
    with gpusim.activate("sm_90"):
        for name, kernel, call in problems():
            if only not in name:
                continue
            card, simulated = recording["microseconds"][name], tune(kernel, call)
            pick, best = min(simulated, key=lambda config: simulated[config]), min(card.values())
            regrets.append(100 * (card[pick] / best - 1))
            figures = f"{best:9.1f} µs {card[pick]:9.1f} µs {regrets[-1]:6.1f}% {simulated[pick]:7.1f} µs"
            print(f"{name:28} {len(simulated):10} {figures}", flush=True)
            for config in sorted(card, key=card.get) if verbose else ():
                print(f"    {config:50} {card[config]:9.1f} {simulated[config]:9.1f}")
    if not regrets:
        sys.exit(f"error: no problem has {only!r} in its name")
    print(f"Mean regret: {statistics.mean(regrets):.1f}%")
    return statistics.fmean(regrets)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", nargs="?", type=Path, default=HERE / "h100.json")
    parser.add_argument("--record", action="store_true")
    parser.add_argument("--only", default="", help="a part of the problems' names")
    parser.add_argument("--verbose", action="store_true", help="give each candidate's time, on the card and simulated")
    parser.add_argument("--max-regret", type=float, default=3, help="fail above this mean, in percent")
    options = parser.parse_args()
    if options.record:
        record(options.file)
    elif score(options.file, options.only, options.verbose) > options.max_regret:
        sys.exit(1)
