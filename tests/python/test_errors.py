"""Bad input, Ctrl-C, threads and forks."""

import multiprocessing
import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import gpusim
import numpy as np
import pytest

X = np.zeros(64, np.float32)
# It spins until another thread has set the flag.
WAIT = """
.version 8.0
.target sm_90
.address_size 64
.visible .entry wait(.param .u64 flags) {
    .reg .b64 %flags; .reg .b32 %flag; .reg .pred %is_clear;
    ld.param.u64 %flags, [flags];
    st.volatile.global.u32 [%flags], 1;
again:
    atom.global.add.u32 %flag, [%flags+8], 1;
    ld.volatile.global.u32 %flag, [%flags+128];
    setp.eq.u32 %is_clear, %flag, 0;
    @%is_clear bra again;
    ret;
}
"""


@pytest.mark.parametrize(
    ("args", "settings", "kind", "message"),
    [
        ([64, 2.0, X], {}, gpusim.ArgumentError, "takes 4 arguments, but got 3"),
        ([64.5, 2.0, X, X], {}, gpusim.ArgumentError, "is no float"),
        ([1 << 32, 2.0, X, X], {}, gpusim.ArgumentError, "cannot hold 4294967296"),
        ([1 << 200, 2.0, X, X], {}, gpusim.ArgumentError, r"args\[0\]"),
        ([X, 2.0, X, X], {}, gpusim.ArgumentError, "parameter 0"),
        ([None, 2.0, X, X], {}, gpusim.ArgumentError, "parameter 0"),
        ([64, None, X, X], {}, gpusim.ArgumentError, "parameter 1"),
        ([64, 2.0, None, X], {}, gpusim.KernelFault, "null"),
        ([32, 2.0, X[::2], X], {}, gpusim.ArgumentError, r"args\[2\].*not contiguous"),
        ([64, 2.0, X.astype(">f4"), X], {}, gpusim.ArgumentError, "big-endian"),
        ([64, 2.0, [1.0], X], {}, gpusim.ArgumentError, "a list is no array"),
        ([64, 2.0, X, X], {"grid": None}, gpusim.ArgumentError, "it needs grid="),
        ([64, 2.0, X, X], {"grid": (1, 0)}, gpusim.ArgumentError, "a size is from 1"),
        ([64, 2.0, X, X], {"block": 2048}, gpusim.LaunchError, "2048|2,048"),
        ([64, 2.0, X, X], {"kernel": "daxpy"}, gpusim.ArgumentError, "saxpy"),
        ([64, 2.0, X, X], {"gird": 1}, TypeError, "did you mean 'grid'"),
        ([64, 2.0, X, X], {"functional": True, "sample": True}, gpusim.ArgumentError, "without functional=True"),
        ([65, 2.0, X, X], {}, gpusim.KernelFault, "0 bytes past the end of `arg2`"),
        ([64, 2.0, X, X], {"max_instructions": 3}, gpusim.KernelFault, "max_instructions="),
        ([64, 2.0, X, X], {"config": "sm_91"}, gpusim.ConfigError, "sm_91"),
    ],
)
def test_errors_have_types_and_name_pythons_settings(saxpy, args, settings, kind, message):
    with pytest.raises(kind, match=message) as caught:
        gpusim.run(saxpy, args, **{"grid": 1, "block": 128, **settings})
    assert " --" not in str(caught.value)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize(
    ("call", "name"), [(gpusim.compare, "configs"), *((gpusim.sweep, it) for it in ("configs", "overlays", "columns"))]
)
def test_a_string_is_not_taken_for_a_list(saxpy, call, name):
    with pytest.raises(gpusim.ArgumentError, match=rf"{name}=\['sm_80'\]"):
        call(saxpy, [64, 2.0, X, X], grid=1, block=64, **{name: "sm_80"})


def test_a_misspelt_path_names_the_fields(saxpy):
    report = gpusim.run(saxpy, [64, 2.0, X, X], grid=1, block=64)
    with pytest.raises(KeyError, match=r"global\.load\.transaction: .*did you mean 'transactions'"):
        report["global.load.transaction"]
    with pytest.raises(KeyError, match="'cycles' has no fields"):
        report["cycles.all"]


def test_a_sweep_with_no_store_does_not_claim_one(saxpy):
    with pytest.raises(gpusim.ArgumentError, match="A sweep that has a store"):
        gpusim.sweep(saxpy, [64, 2.0, X, X], grid=1, vary={"block": [64]}, columns=["absent"])


def test_bad_source_is_named_with_its_place():
    with pytest.raises(gpusim.CompileError, match=r"source\.ptx:2:") as caught:
        gpusim.run(".version 8.0\n.entry k() { add.u32 %r, 1; }")
    assert caught.value.code == "invalid_ptx"
    with pytest.raises(gpusim.FileError, match=r"absent\.ptx"):
        gpusim.run("absent.ptx")


def test_a_device_goes_on_after_a_fault(saxpy):
    device, x = gpusim.Device(), np.ones(64, np.float32)
    with pytest.raises(gpusim.KernelFault):
        device.launch(saxpy, [65, 2.0, X, X], grid=1, block=128)
    device.launch(saxpy, [64, 2.0, x, x], grid=1, block=64)
    assert x.tolist() == [3] * 64 and device.summary().unfinished_launches == 1


def test_going_past_a_fault_warns_at_the_callers_line(saxpy):
    with pytest.warns(gpusim.SimulationWarning) as heard:
        gpusim.run(saxpy, [65, 2.0, X, X], grid=1, block=128, keep_going=True)
    assert heard[0].filename == __file__


def once_started(flags, act):
    """Only a kernel that has released the GIL lets this thread see that it has started."""

    def wait_and_act():
        while flags[0] == 0:
            pass
        act()

    threading.Thread(target=wait_and_act, daemon=True).start()


def test_python_runs_beside_a_kernel():
    flags = np.zeros(64, np.uint32)
    once_started(flags, lambda: flags.__setitem__(32, 1))
    assert gpusim.run(WAIT, [flags], grid=1, block=1).cycles > 0


@pytest.fixture
def ctrl_c():
    """A shell starts a background job with SIGINT ignored, and Python then leaves it so."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_stops_a_launch_and_leaves_the_device_usable(ctrl_c):
    device, flags = gpusim.Device(), np.zeros(64, np.uint32)
    once_started(flags, lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        device.launch(WAIT, [flags], grid=1, block=1)
    flags[2], flags[32] = 0, 1
    device.launch(WAIT, [flags], grid=1, block=1)
    assert flags[2] == 1


def test_ctrl_c_leaves_another_threads_launch_running(ctrl_c):
    device, flags = gpusim.Device(), np.zeros(64, np.uint32)
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(device.launch, WAIT, [flags], grid=1, block=1)
        while flags[0] == 0 and not other.done():
            pass
        threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
        try:
            with pytest.raises(KeyboardInterrupt):
                device.summary()
        finally:
            flags[32] = 1
        assert other.result().cycles > 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_is_refused_the_device_and_can_make_its_own(saxpy):
    device = gpusim.Device()

    def child():
        with pytest.raises(gpusim.LaunchError, match="forked"):
            device.launch(saxpy, [64, 2.0, X, X], grid=1, block=64)
        gpusim.run(saxpy, [64, 2.0, X, X], grid=1, block=64)

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 0
