"""Scripts that were written for a card, under `gpusim exec` and `pytest --gpusim`."""

import importlib.util
import json
import os
import sys
from pathlib import Path

import pytest

CLIENTS = Path(__file__).parent / "clients"
needs_triton = pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="no Triton")
GATHER = """
import os, torch, triton, triton.language as tl

@triton.jit
def gather(x, out, stride):
    offsets = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(out + offsets, tl.load(x + offsets * stride))

def launch(stride, n=16384):
    x, out = torch.arange(stride * n, device="cuda").float(), torch.empty(n, device="cuda")
    gather[(n // 256,)](x, out, stride)
    assert torch.equal(out, x[::stride])
"""


def report_in(folder):
    return json.loads((folder / "report.json").read_text())


@needs_triton
@pytest.mark.parametrize("name", ["vector_add", "softmax", "matmul", "layer_norm", "attention"])
def test_each_example_agrees_with_torch(command, examples, name):
    done = command("exec", "--", sys.executable, examples / "triton" / f"{name}.py")
    assert "with torch" in done.stdout and "not timed: torch's own operators" in done.stderr


@needs_triton
def test_the_flags_of_exec_reach_tritons_launches(script, command, tmp_path):
    flags = "--config sm_80 --set sms=8 --launch-skip 1 --lines --advise --html page.html --report report.json"
    done = script(GATHER + "launch(1); launch(32); launch(2)", *flags.split(), "--capture", "saved")
    report = report_in(tmp_path)
    assert [(launch["launch"], "cycles" in launch) for launch in report["launches"]] == [
        (0, False),
        (1, True),
        (2, True),
    ]
    assert report["launches"][2]["start_microseconds"] == report["launches"][1]["microseconds"]
    assert report["kernels"][0]["longest_launch"] == report["advice"][0]["kernels"][0]["launch"] == 1
    assert report["advice"][0]["kernels"][0]["advice"][0]["kind"] == "uncoalesced"
    assert "script.py:7" in done.stderr and "offsets * stride" in (tmp_path / "page.html").read_text()

    saved = sorted(path.name for path in (tmp_path / "saved").glob("*.launch.ron"))
    assert saved == ["0001-gather.launch.ron", "0002-gather.launch.ron"]
    again = json.loads(command("run", f"saved/{saved[0]}", "--config", "sm_80", "--json").stdout)
    assert again["global"]["load"]["transactions"] == report["launches"][1]["global"]["load"]["transactions"] == 16384


@needs_triton
def test_gates_hold_and_a_baseline_repeats_to_the_cycle(script, tmp_path):
    script(GATHER + "launch(4)", "--report", "report.json")
    first = report_in(tmp_path)["launches"][0]["cycles"]
    script(GATHER + "x = torch.ones(999); launch(4)", "--baseline", "report.json", "--require", f"cycles=={first}")
    script(GATHER + "launch(4)", "--require", f"cycles<{first}", code=1)


@needs_triton
def test_launches_outlive_a_crash_and_forked_workers_add_theirs(script, tmp_path):
    ending = """
import multiprocessing
torch.set_num_threads(1)
worker = multiprocessing.get_context("fork").Process(target=launch, args=(1, 256))
worker.start(); worker.join(); launch(1, 512); os._exit(9)
"""
    script(GATHER + ending, "--report", "report.json", code=9)
    assert [(own["launch"], own["grid_size"][0]) for own in report_in(tmp_path)["launches"]] == [(0, 1), (1, 2)]


@needs_triton
def test_a_fault_that_the_script_swallows_is_still_told(script):
    ending = """
try: gather[(1,)](*torch.empty(2, 256, device="cuda"), 99)
except Exception: pass
"""
    assert "script.py:7" in script(GATHER + ending, "--check", code=3).stderr


@needs_triton
def test_a_script_of_nothing_but_torch_is_told_that_it_was_not_timed(script):
    said = script("import torch; torch.ones(4, device='cuda') * 2").stderr
    assert "not timed: torch's own operators" in said and "LD_PRELOAD" not in said


@needs_triton
def test_activate_gives_the_device_of_exec_unless_it_asks_for_another(script, tmp_path):
    ending = """
with device:
    launch(1, 256)
gpusim.deactivate()
assert device.config.name == "sm_80" and device.summary().kernels[0].launches == 1
with gpusim.activate(lines=True) as own:
    launch(1, 256)
assert own.config.name == "sm_80"
launch(1, 256)
"""
    text = "import gpusim; device = gpusim.activate()" + GATHER + ending
    done = script(text, "--config", "sm_80", "--report", "report.json")
    assert len(report_in(tmp_path)["launches"]) == 2 and done.stderr.count("a device of its own") == 1


def test_the_users_own_sitecustomize_still_runs(script, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("MARK = 'theirs'")
    done = script("import sitecustomize; print(sitecustomize.MARK)", env={"PYTHONPATH": str(tmp_path)})
    assert done.stdout == "theirs\n"


@needs_triton
def test_a_test_suite_runs_with_the_option(pytester):
    pytester.makeconftest("import torch; HAS_CARD = torch.cuda.is_available()")
    pytester.makepyfile(
        GATHER
        + """
import conftest, pytest

@pytest.mark.skipif(not conftest.HAS_CARD, reason="no card")
def test_gather(gpusim_device):
    launch(2)
    assert gpusim_device.summary().launches[-1].config == "sm_80"
"""
    )
    pytester.runpytest_subprocess().assert_outcomes(skipped=1)
    result = pytester.runpytest_subprocess("--gpusim-config=sm_80")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["gpusim: 1 launch on sm_80*"])


@pytest.mark.parametrize(
    ("package", "client", "kernels"),
    [
        ("numba_cuda", "with_numba", ["__main__::saxpy", "__main__::product", "__main__::histogram"]),
        ("cuda.core", "with_cuda_python", ["by_driver", "by_core"]),
        ("pycuda", "with_pycuda", ["multiply"]),
    ],
)
def test_clients_of_the_driver(command, package, client, kernels):
    if not all(importlib.util.find_spec(name) for name in (package.partition(".")[0], package)):
        pytest.skip(f"no {package}")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = command("exec", "--lines", "--", sys.executable, CLIENTS / f"{client}.py", env={"PATH": path})
    assert "[abi:" not in done.stderr and (package != "numba_cuda" or "with_numba.py:" in done.stderr)
    assert set(kernels) <= {line.partition(" ")[0] for line in done.stderr.splitlines()}


def test_a_client_that_cannot_be_served_is_told_what_to_do(script):
    pytest.importorskip("cuda.bindings")
    done = script("from cuda.bindings import runtime; runtime.cudaMalloc(4)", code=2)
    assert "cuda.bindings.runtime cannot be served" in done.stderr
