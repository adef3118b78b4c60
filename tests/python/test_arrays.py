"""Kernels on NumPy arrays and CPU tensors."""

import json
import pickle
import shutil

import gpusim
import numpy as np
import pytest

COPY = """
.version 8.0
.target sm_90
.address_size 64
.global .align 4 .u32 total;
.visible .entry copy(.param .u64 from, .param .u64 to) {
    .reg .b64 %a, %b, %offset; .reg .b32 %thread, %old; .reg .b16 %byte;
    ld.param.u64 %a, [from]; ld.param.u64 %b, [to];
    mov.u32 %thread, %tid.x; cvt.u64.u32 %offset, %thread;
    add.u64 %a, %a, %offset; add.u64 %b, %b, %offset;
    ld.global.u8 %byte, [%a]; st.global.u8 [%b], %byte;
    atom.global.add.u32 %old, [total], 1;
    ret;
}
"""
needs_cuda_compiler = pytest.mark.skipif(not any(map(shutil.which, ("nvcc", "clang"))), reason="no CUDA compiler")


def test_arrays_change_in_place_and_the_report_counts_their_sectors(saxpy):
    x, y = np.arange(1024, dtype=np.float32), np.ones(1024, np.float32)
    report = gpusim.run(saxpy, [1024, 2, x, y], grid=4, block=256)
    np.testing.assert_array_equal(y, 2 * np.arange(1024) + 1)
    assert report.global_.load.transactions == report["global.load.transactions"] == 2 * 4096 // 32


def test_a_launch_takes_as_long_as_the_commands_wherever_the_host_has_its_arrays(saxpy, command):
    words = [
        "--grid",
        "64",
        "--block",
        "256",
        "-a",
        "i32:16384",
        "-a",
        "f32:2",
        "-a",
        "zeros:f32:16K",
        "-a",
        "zeros:f32:16K",
        "--json",
    ]
    expected = json.loads(command("run", saxpy, *words).stdout)["cycles"]
    for skipped in (0, 16, 48):
        memory = bytearray(2 * 65536 + 64)
        x, y = (np.frombuffer(memory, np.float32, 16384, skipped + start) for start in (0, 65536))
        assert gpusim.run(saxpy, [16384, 2.0, x, y], grid=64, block=256).cycles == expected


@pytest.mark.parametrize("warm", [False, True])
def test_views_keep_their_offsets_and_share_their_memory(saxpy, warm):
    whole = np.arange(66, dtype=np.float32)
    report = gpusim.run(saxpy, [32, 1.0, whole[1:33], whole[33:65]], grid=1, block=32, warm=warm)
    np.testing.assert_array_equal(whole, [*range(33), *range(34, 98, 2), 65])
    # 128 bytes that start 4 past a sector's boundary take 5 sectors.
    assert report.global_.store.transactions == 5


def test_arrays_of_different_owners_may_overlap(saxpy):
    memory = bytearray(np.ones(96, np.float32).tobytes())
    x, y = np.frombuffer(memory, np.float32, 64), np.frombuffer(memory, np.float32, 64, 128)
    gpusim.run(saxpy, [32, 3.0, x, y], grid=1, block=32)
    np.testing.assert_array_equal(x, [1] * 32 + [4] * 32)


@pytest.mark.parametrize("kind", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_narrow_floats_of_torch_and_of_ml_dtypes(kind):
    torch, ml_dtypes = pytest.importorskip("torch"), pytest.importorskip("ml_dtypes")
    tensor, array = torch.tensor([1.5, -2, 0.25, 3]).to(getattr(torch, kind)), np.zeros(4, getattr(ml_dtypes, kind))
    gpusim.run(COPY, [tensor, array], grid=1, block=array.nbytes)
    np.testing.assert_array_equal(array.astype(np.float32), [1.5, -2, 0.25, 3])
    back = torch.zeros_like(tensor)
    gpusim.run(COPY, [array, back], grid=1, block=array.nbytes)
    assert back.float().tolist() == [1.5, -2, 0.25, 3]


@pytest.mark.parametrize("warm", [False, True])
def test_variables_go_in_and_come_back(warm):
    total, data = np.array([5, 7], np.uint32), np.zeros(32, np.uint8)
    gpusim.run(COPY, [data, data], variables={"total": total[1:]}, grid=1, block=32, warm=warm)
    assert total.tolist() == [5, 39]


@pytest.mark.parametrize("warm", [False, True])
def test_a_read_only_array_can_be_read_but_is_never_written(saxpy, warm):
    fixed, y = np.frombuffer(np.ones(32, np.float32).tobytes(), np.float32), np.zeros(32, np.float32)
    gpusim.run(saxpy, [32, 2.0, fixed, y], grid=1, block=32, warm=warm)
    assert y.tolist() == [2] * 32
    with pytest.raises(gpusim.ArgumentError, match="read-only"):
        gpusim.run(saxpy, [32, 2.0, y, fixed], grid=1, block=32, warm=warm)
    assert fixed.tolist() == [1] * 32


@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.parametrize(
    ("declared", "dtype", "message"), [(".u32 total", "f4", "holds u32"), (".b8 total[16]", "f8", "at most 4 bytes")]
)
def test_a_variable_refuses_an_array_of_another_type(warm, declared, dtype, message):
    source, data = COPY.replace(".u32 total", declared), np.zeros(32, np.uint8)
    with pytest.raises(gpusim.ArgumentError, match=message):
        gpusim.run(source, [data, data], variables={"total": np.ones(1, dtype)}, grid=1, block=32, warm=warm)


def test_a_read_only_view_shows_what_is_written_to_its_array(saxpy):
    y = np.ones(32, np.float32)
    fixed = y.view()
    fixed.flags.writeable = False
    gpusim.run(saxpy, [32, 2.0, fixed, y], grid=1, block=32)
    assert fixed.tolist() == [3] * 32


def test_a_config_can_be_pickled():
    config = gpusim.Config("sm_80", compiler="builtin", sms=7, l2={"bytes": "20M"})
    again = pickle.loads(pickle.dumps(config))
    assert (repr(again), again.to_dict()) == (repr(config), config.to_dict())


def test_a_device_keeps_l2_until_it_is_cleared(saxpy):
    device, x = gpusim.Device(), np.zeros(1024, np.float32)

    def bytes_from_dram():
        return device.launch(saxpy, [1024, 2.0, x, x], grid=4, block=256).dram.read_bytes

    cold, warm = bytes_from_dram(), bytes_from_dram()
    device.clear_caches()
    assert (cold, warm, bytes_from_dram()) == (4096, 0, 4096)
    assert device.summary().kernels[0].launches == len(device.summary().to_frame()) == 3


def test_a_chip_with_narrow_addresses(saxpy):
    x = np.ones(64, np.float32)
    assert gpusim.run(saxpy, [64, 2.0, x, x], config="sm_10", grid=1, block=64).config == "sm_10"
    assert x.tolist() == [3] * 64


@needs_cuda_compiler
def test_cuda_text_with_macros_templates_and_a_struct():
    source = """
    struct Line { float slope; int offset; };
    template <typename T> __global__ void fill(T* out, Line line, double shift) {
        out[threadIdx.x] = SCALE * (line.slope * threadIdx.x + line.offset) + shift;
    }"""
    line, out = np.array((0.5, 3), "f4,i4")[()], np.zeros(8)
    module = gpusim.Module(source, define={"SCALE": 2})
    report = gpusim.run(module, [out, line, 1], kernel="fill<double>", grid=1, block=8, lines=True)
    np.testing.assert_array_equal(out, np.arange(8) + 7)
    assert "out[threadIdx.x] = SCALE" in str(report)
    with pytest.raises(gpusim.ArgumentError, match=r"\(out\) points to f32, but was given an array of f64"):
        gpusim.run(module, [out, line, 1], kernel="fill<float>", grid=1, block=8)


@needs_cuda_compiler
def test_a_report_and_a_summary_show_source_that_nothing_else_keeps():
    source, x = "__global__ void twice(float* x) {\n x[threadIdx.x] *= 2;\n}", np.ones(32, np.float32)
    device = gpusim.Device(lines=True)
    device.launch(gpusim.Module(source), [x], grid=1, block=32)
    assert "*= 2" in str(device.summary())
    report = gpusim.Device(lines=True).launch(source, [x], grid=1, block=32)
    assert "*= 2" in str(report)


@pytest.mark.parametrize("kind", [np.int32, np.complex64])
def test_a_tensor_map_copies_its_box(kind):
    source = """
    .version 8.0
    .target sm_90
    .address_size 64
    .visible .entry store(.param .align 64 .b8 map[128]) {
        .shared .align 128 .b8 tile[128];
        .reg .b64 %map; .reg .b32 %thread, %at; .reg .pred %first;
        mov.u32 %thread, %tid.x; mov.u32 %at, tile; mad.lo.u32 %at, %thread, 4, %at;
        st.shared.u32 [%at], %thread;
        fence.proxy.async; bar.sync 0;
        mov.b64 %map, map; cvta.param.u64 %map, %map; setp.eq.u32 %first, %thread, 0;
        @%first cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%map, {8, 2}], [tile];
        cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;
        ret;
    }"""
    for warm in (False, True):
        matrix, expected = np.zeros((2, 8, 32), kind)
        tile = np.arange(32, dtype=np.int32).view(kind).reshape(4, -1)
        expected[2:6, 8 : 8 + tile.shape[1]] = tile
        gpusim.run(source, [gpusim.TensorMap(matrix, box=tile.shape)], grid=1, block=32, warm=warm)
        assert matrix.tobytes() == expected.tobytes()
