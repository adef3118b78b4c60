"""Triton's kernels on an activated device."""

import gc
import math
import re

import gpusim
import pytest

torch, triton = pytest.importorskip("torch"), pytest.importorskip("triton")
import triton.language as tl
from triton.testing import do_bench, do_bench_cudagraph
from triton.tools.tensor_descriptor import TensorDescriptor


@pytest.fixture
def device():
    with gpusim.activate() as own:
        yield own


@triton.jit
def scale(x, out, factor, stride, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + offsets, tl.load(x + offsets * stride) * factor)


@triton.jit
def product(a, b, c, SIZE: tl.constexpr):
    c.store([0, 0], tl.dot(a.load([0, 0]), b.load([0, 0])))


def test_a_launch_has_the_hints_of_its_arguments(device):
    x, out = torch.arange(1025.0, device="cuda"), torch.empty(1024, device="cuda")
    for start in (0, 1):
        scale[(1,)](x[start:], out, 2.0, 1, 1024)
        assert out.tolist() == [2 * (start + at) for at in range(1024)]
    aligned, shifted = device.summary().launches
    # A warp loads 512 bytes at once from an aligned tensor, and otherwise 128.
    assert (aligned.global_.load.requests, shifted.global_.load.requests) == (4096 // 512, 4096 // 128)
    assert aligned.compiler.version in triton.backends.nvidia.compiler.get_ptxas_version(90)


def test_strided_views_and_aliases(device):
    matrix = torch.arange(32 * 32.0).view(32, 32).cuda()
    scale[(1,)](matrix[:, 1], matrix[31], 1.0, 32, 32)
    assert matrix[31].tolist() == [32 * row + 1 for row in range(32)]


@pytest.mark.parametrize("kind", [torch.bfloat16, torch.float16, torch.float64, torch.float8_e5m2, torch.float8_e4m3fn])
def test_tensors_of_each_float(device, kind):
    @triton.jit
    def halve(x):
        tl.store(x + tl.arange(0, 4), tl.load(x + tl.arange(0, 4)).to(tl.float32) / 2)

    x = torch.tensor([1.0, -3, 0.5, 12], device="cuda").to(kind)
    halve[(1,)](x)
    assert x.float().tolist() == [0.5, -1.5, 0.25, 6]


def test_scalars_tuples_and_absent_pointers(device):
    @triton.jit
    def store_all(out, pair, flag, large, half: tl.float16, brain: tl.bfloat16, absent):
        tl.store(out, tl.load(pair[0]) + pair[1])
        tl.store(out + 1, flag.to(tl.float64))
        tl.store(out + 2, large.to(tl.float64))
        tl.store(out + 3, half.to(tl.float64))
        tl.store(out + 4, brain.to(tl.float32).to(tl.float64))

    out = torch.full((5,), 10.0, dtype=torch.float64, device="cuda")
    store_all[(1,)](out, (out[4:], -3), True, -(1 << 40), 1.5, 0.75, None)
    assert out.tolist() == [7, 1, -(1 << 40), 1.5, 0.75]


def test_pointers_that_are_stored_in_a_tensor(device):
    @triton.jit
    def first_of_each(table, out):
        row = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32))
        tl.store(out + tl.program_id(0), tl.load(row))

    rows = [torch.arange(value, 9.0, device="cuda")[1:] for value in (2.0, 5.0)]
    table, out = torch.tensor([row.data_ptr() for row in rows], device="cuda"), torch.empty(2, device="cuda")
    first_of_each[(2,)](table, out)
    assert out.tolist() == [3, 6]
    del rows
    with pytest.raises(gpusim.KernelFault):
        first_of_each[(2,)](table, out)


@pytest.mark.parametrize(("config", "instruction"), [("sm_90", "wgmma"), ("sm_80", "mma.sync")])
def test_descriptors_and_products_on_each_chip(config, instruction):
    with gpusim.activate(config) as device:
        a, b = torch.randint(-4, 4, (2, 64, 64), device="cuda").half()
        c = torch.empty(64, 64, device="cuda")
        kernel = product[(1,)](*(TensorDescriptor.from_tensor(it, [64, 64]) for it in (a, b, c)), 64)
        assert torch.equal(c, a.float() @ b.float())
    assert instruction in kernel.asm["ptx"]
    assert device.summary().launches[0].registers.per_thread == kernel.n_regs


def test_descriptors_that_a_kernel_makes_and_clusters(device):
    @triton.jit
    def copy(x, out, rows):
        source = tl.make_tensor_descriptor(x, [rows, 64], [64, 1], [64, 64])
        target = tl.make_tensor_descriptor(out, [rows, 64], [64, 1], [64, 64])
        target.store([64 * tl.program_id(0), 0], source.load([64 * tl.program_id(0), 0]) + 1)

    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device="cuda"))
    x, out = torch.randn(2, 100, 64, device="cuda")
    copy[(2,)](x, out, 100)
    assert torch.equal(out, x + 1)
    scale[(2,)](x, out, 3.0, 1, 2048, num_ctas=2)
    assert torch.equal(out[:64], 3 * x[:64])
    assert device.summary().launches[1].cluster_size == [2, 1, 1]


def test_a_fault_and_a_print_point_at_python(device, capsys):
    @triton.jit
    def say(value):
        tl.device_print("value", value)

    say[(1,)](7, num_warps=1)
    assert "value: 7" in capsys.readouterr().out
    x = torch.zeros(100, device="cuda")
    with pytest.raises(gpusim.KernelFault, match=r"(?s)`x`.*test_triton\.py|test_triton\.py.*`x`"):
        scale[(1,)](x, x, 1.0, 1, 128)


def test_events_and_benchmarks_read_simulated_time(device):
    x = torch.zeros(1 << 16, device="cuda")
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)

    def launch():
        scale[(64,)](x, x, 1.0, 1, 1024)

    start.record()
    launch()
    end.record()
    torch.cuda.synchronize()
    cold, warm = do_bench(launch, quantiles=[0.5, 0.2, 0.8]), do_bench_cudagraph(launch)
    launches = device.summary().launches
    assert [launch.dram.read_bytes for launch in launches] == [4 << 16, 4 << 16, 0, 0]
    times = [1000 * time for time in (start.elapsed_time(end), *cold, warm)]
    assert times == pytest.approx([launches[at].microseconds for at in (0, 1, 1, 1, 3)])


def test_events_keep_to_the_device_that_recorded_them(device):
    start, end, other = (torch.cuda.Event(enable_timing=True) for _ in range(3))
    with gpusim.activate() as inner:
        x = torch.zeros(128, device="cuda")
        start.record()
        scale[(1,)](x, x, 1.0, 1, 128)
        end.record()
    other.record()
    gpusim.deactivate()
    assert 1000 * start.elapsed_time(end) == pytest.approx(inner.summary().launches[0].microseconds)
    with pytest.raises(ValueError, match="same simulated device"):
        start.elapsed_time(other)


def test_torchs_own_work_has_no_time_and_perf_report_goes_on(device):
    x = torch.zeros(1024, device="cuda")

    @triton.testing.perf_report(triton.testing.Benchmark(["n"], [1024], "by", [0, 1], ["triton", "torch"], "add", {}))
    def rates(n, by):
        return n / do_bench((lambda: x * 2) if by else (lambda: scale[(1,)](x, x, 2.0, 1, n)))

    with pytest.warns(gpusim.SimulationWarning, match="torch's own operators"):
        (_, ours, torchs), *_ = rates.run(return_df=True).values
    assert ours == pytest.approx(1024e3 / device.summary().launches[0].microseconds) and math.isnan(torchs)
    assert "not timed: torch's own operators" in str(device.summary())


def tuned_increment(**options):
    # 64 floats for each of 1,024 threads of a block are far more work for one SM than 1 for each of 128.
    configs = [triton.Config({"BLOCK": 1 << 16}, num_warps=32), triton.Config({"BLOCK": 128}, num_warps=4)]

    @triton.autotune([triton.Config({"BLOCK": 64}), *configs], key=[], **options)
    @triton.jit
    def increment(x, BLOCK: tl.constexpr):
        tl.static_assert(BLOCK > 64)
        offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x + offsets, tl.load(x + offsets) + 1)

    x = torch.zeros(1 << 16, device="cuda")
    increment[lambda meta: (x.numel() // meta["BLOCK"],)](x)
    assert (x == 1).all()
    return increment


@pytest.mark.parametrize("options", [{}, {"pre_hook": lambda *_, **__: None}, {"cache_results": True}])
def test_the_autotuner_picks_by_simulated_time_and_leaves_no_trace(device, options):
    kernel = tuned_increment(**options)
    refused, slow, fast = (times[0] for times in kernel.configs_timings.values())
    assert refused == math.inf and slow > 2 * fast and kernel.best_config.kwargs == {"BLOCK": 128}
    (launch,) = device.summary().launches
    assert launch.microseconds == pytest.approx(1000 * fast)


def test_estimated_candidates_are_near_the_winners_full_launch():
    with gpusim.activate(estimate=True) as device:
        x = torch.ones(1 << 25, device="cuda")
        kernel = triton.autotune([triton.Config({"BLOCK": size}) for size in (32, 128)], key=[])(scale)
        kernel[lambda meta: (x.numel() // meta["BLOCK"],)](x, x, 2.0, 1)
        assert (x == 2).all() and kernel.best_config.kwargs == {"BLOCK": 128}
    (launch,) = device.summary().launches
    estimate = 1000 * kernel.configs_timings[kernel.best_config][0]
    assert estimate != launch.microseconds and estimate == pytest.approx(launch.microseconds, rel=0.1)


def test_a_candidate_that_is_listed_twice_is_timed_once(device):
    twice, x = triton.Config({"BLOCK": 128}), torch.zeros(128, device="cuda")
    kernel = triton.autotune([twice, triton.Config({"BLOCK": 64}), twice], key=[])(scale)
    kernel[(1,)](x, x, 1.0, 1)
    assert kernel.configs_timings[twice][0] == pytest.approx(do_bench(lambda: scale[(1,)](x, x, 1.0, 1, 128)))


def test_only_the_winners_hook_leaves_its_launch(device):
    def double(named):
        scale[(1,)](named["x"], named["x"], 2.0, 1, 128)

    x, configs = torch.ones(128, device="cuda"), [triton.Config({"BLOCK": size}, pre_hook=double) for size in (64, 128)]
    triton.autotune(configs, key=[])(scale)[(1,)](x, x, 1.0, 1)
    assert (x == 2).all() and len(device.summary().launches) == 2


def test_with_no_timing_the_first_candidate_that_fits_is_taken():
    with gpusim.activate(functional=True):
        assert tuned_increment().best_config.kwargs == {"BLOCK": 1 << 16}


def test_lines_and_advice_point_at_python():
    with gpusim.activate(lines=True, advise=True) as device:
        x, out = torch.zeros(32 << 16, device="cuda"), torch.zeros(1 << 16, device="cuda")
        scale[(256,)](x, out, 2.0, 32, 256)
    summary = device.advise()
    problem = summary.problems[0]
    assert (problem.kind, problem.variable) == ("uncoalesced", "x")
    assert problem.lines[0].source.file.endswith("test_triton.py") and "offsets * stride" in problem.lines[0].text
    assert "offsets * stride" in summary.to_html()


def test_tritons_own_functions_count_against_the_line_that_calls_them():
    @triton.jit
    def total(x):
        values = tl.load(x + tl.arange(0, 512))
        values = tl.sum(values)
        tl.store(x, values)

    with gpusim.activate(lines=True) as device:
        total[(1,)](torch.ones(512, device="cuda"))
    text = str(device.summary())
    assert re.search(r"\| values = tl.load.*\n.*\n +global load of x", text)
    assert re.search(r"\| values = tl.sum.*\n.*\n +shared ", text)
    assert "standard.py" not in text


def test_compiled_code_and_its_backward_pass(device):
    def function(x, weight):
        return torch.nn.functional.gelu(x * weight + torch.ones(64, device="cuda")).softmax(-1)[:, 0].sum()

    inputs = [torch.randn(shape, device="cuda", requires_grad=True) for shape in ((16, 64), (64,))]
    results = [own(*inputs) for own in (torch.compile(function, fullgraph=True), function)]
    forward = len(device.summary().launches)
    torch.testing.assert_close(*[(result, torch.autograd.grad(result, inputs)) for result in results])
    assert 0 < forward < len(device.summary().launches)
    assert all(launch.kernel.startswith("triton_") for launch in device.summary().launches)


def test_compiled_code_loads_whole_vectors_and_still_takes_a_misaligned_view(device):
    double, x = torch.compile(lambda x: 2 * x), torch.arange(65537.0, device="cuda")
    for view in (x[:-1], x[1:]):
        assert torch.equal(double(view), 2 * view)
    # A warp asks for 128 bytes at once where its floats are not known to be aligned.
    assert all(launch.global_.load.requests < 4 * 65536 // 128 for launch in device.summary().launches)


def test_compiled_code_takes_the_cards_branches_and_its_autocast(device):
    def function(x):
        with torch.autocast(x.device.type, torch.bfloat16):
            product = x @ torch.ones(4, 4, device=x.device)
        return product * (2 if x.is_cuda else 3) + (1 if x.device == torch.device("cuda", 0) else 0)

    result = torch.compile(function, fullgraph=True)(torch.ones(4, 4, device="cuda"))
    assert result.dtype == torch.bfloat16 and (result == 9).all()


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_kernel_that_is_kept_runs_on_the_current_device_and_needs_none_to_be_freed():
    own = triton.jit(scale.fn)
    with gpusim.activate() as first:
        x = torch.ones(128, device="cuda")
        kernel = own[(1,)](x, x, 2.0, 1, 128)
        with gpusim.activate() as second:
            kernel[(1, 1, 1)](x, x, 2.0, 1, 128)
        own[(1,)](x, x, 2.0, 1, 128)
    assert (x == 8).all() and [len(device.summary().launches) for device in (first, second)] == [2, 1]
    del own, kernel
    gc.collect()


def test_an_operator_of_tritons_kernels_has_the_card_inside_it(device):
    @torch.library.triton_op("gpusim_test::triple", mutates_args=())
    def triple(x: torch.Tensor) -> torch.Tensor:
        out = torch.empty(128, device="cuda")
        torch.library.wrap_triton(scale)[(1,)](x, out, 3.0, 1, 128)
        return out

    tripled = triple(torch.ones(128, device="cuda"))
    assert tripled.is_cuda and (tripled == 3).all() and len(device.summary().launches) == 1


def test_a_version_whose_hooks_differ_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(triton, "__version__", "3.2.0")
        with pytest.raises(gpusim.VersionError, match=r"triton 3\.2\.0 is too old.*3\.6 to"):
            gpusim.activate()
    monkeypatch.setattr(triton.runtime.autotuner.Autotuner, "_bench", lambda self, candidate: None)
    with pytest.raises(gpusim.VersionError, match=r"Autotuner\._bench with other parameters"):
        gpusim.activate()
    assert not torch.cuda.is_available()


@pytest.mark.parametrize(("move", "side"), [(lambda x: x.cuda(), "cuda"), (lambda x: x.to("cpu"), "cpu")])
def test_a_compiled_move_copies_exactly_when_it_changes_sides(device, move, side):
    increment = torch.compile(lambda x: move(x).add_(1), fullgraph=True)
    for start in ("cpu", "cuda"):
        x = torch.zeros(2, device=start)
        result = increment(x)
        assert (x.tolist(), result.tolist(), result.device.type) == ([start == side] * 2, [1, 1], side)


def test_compiled_code_of_the_hosts_tensors_launches_nothing(device):
    function = torch.compile(lambda x: x + torch.ones(8, device=x.device) * (2 if x.is_cuda else 3), fullgraph=True)
    for side, value, launches in (("cpu", 3, 0), ("cuda", 2, 1), ("cpu", 3, 1)):
        result = function(torch.zeros(8, device=side))
        assert (result.device.type, result[0].item(), len(device.summary().launches)) == (side, value, launches)


def test_compiled_code_has_a_cards_autocast(device):
    with torch.autocast("cuda"):
        total = torch.compile(lambda x: (x @ x).sum(), fullgraph=True)(torch.full((64, 64), 2.0, device="cuda"))
    assert total.item() == 1 << 20


def test_a_benchmark_leaves_out_what_only_its_first_call_does(device):
    x, is_ready = torch.zeros(128, device="cuda"), []

    def launch():
        if not is_ready:
            is_ready.append(scale[(1,)](x, x, 1.0, 1, 128))
        scale[(1,)](x, x, 1.0, 1, 128)

    assert do_bench(launch) == pytest.approx(do_bench(launch))
    assert len(device.summary().launches) == 4


def test_the_drivers_device_is_one_that_torch_takes(device):
    with gpusim.activate():
        number = triton.runtime.driver.active.get_current_device()
        assert number == 0 and torch.ones(1, device=number).is_cuda
