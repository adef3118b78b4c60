"""Configs, advice, comparisons and sweeps, and how their results show."""

import html

import gpusim
import numpy as np
import pytest


@pytest.fixture
def args():
    return [4096, 2.0, np.ones(4096, np.float32), np.ones(4096, np.float32)]


def test_a_config_takes_changes_as_keywords():
    nested = gpusim.Config("sm_20", sms=4, l2={"bytes": "1M"}, l1__caches_global_loads=False)
    assert (nested.properties.sms, nested.properties.l2_bytes) == (4, 1 << 20)
    assert not nested.properties.l1_caches_global_loads
    with pytest.raises(gpusim.ConfigError, match="did you mean `sms`"):
        gpusim.Config(smss=4)


def test_text_arguments_a_launch_file_and_a_guess(saxpy, examples):
    report = gpusim.run(saxpy, ["i32:64", "f32:2", "zeros:f32:64", "zeros:f32:64"], grid=2, block=32)
    assert report.grid_size == [2, 1, 1]
    assert gpusim.run(examples / "sweeps" / "saxpy_64k.ron").global_.store.bytes_used == 4 << 16
    assert any("uess" in note for note in gpusim.run(saxpy.read_text()).notes)


def test_a_launch_file_that_expects_other_outputs_fails(saxpy, tmp_path):
    launch = '(grid: 1, block: 32, args: ["i32:32", "f32:2", "x", "x"])'
    text = f'(version: 1, buffers: {{"x": "fill:f32:32:1"}}, launches: [{launch}, {launch}], expect: [(buffer: "x", equals: "fill:f32:32:VALUE")])'
    for value in (9, 3):
        (tmp_path / f"{value}.ron").write_text(text.replace("VALUE", str(value)))
    assert len(gpusim.run_all(saxpy, launch=tmp_path / "9.ron")) == 2
    with pytest.raises(gpusim.OutputError):
        gpusim.run_all(saxpy, launch=tmp_path / "3.ron")
    with pytest.raises(gpusim.Error, match="run_all"):
        gpusim.run(saxpy, launch=tmp_path / "9.ron")


def test_advice_finds_a_misaligned_view_and_changes_no_array(saxpy):
    whole = np.ones(65537, np.float32)
    advice = gpusim.advise(saxpy, [65536, 2.0, whole[1:], whole[1:]], config="sm_10", grid=256, block=256)
    assert advice.problems[0].kind == "misaligned" and advice.problems[0].speedup > 2
    assert advice.to_frame()["kind"][0] == "misaligned"
    assert (whole == 1).all()


def test_a_comparison_has_a_row_for_each_side(saxpy, args):
    sides = {"one SM": {"config": gpusim.Config("sm_20", sms=1)}, "wrong": {"config": "sm_20", "grid": 8}}
    comparison = gpusim.compare(saxpy, args, configs=["sm_20"], sides=sides, grid=16, block=256)
    frame = comparison.to_frame().set_index("label")
    assert frame["speedup.cycles"]["one SM"] < 1
    assert frame["differs_from_baseline"].tolist() == [False, False, True]
    assert "wrong" in str(comparison) and (args[3] == 1).all()


def test_a_sweep_varies_the_config_and_the_launch(saxpy, args):
    vary = {"sms": [1, 4], ("grid", "block"): [(32, 128), (16, 256)]}
    frame = gpusim.sweep(saxpy, args, config=gpusim.Config("sm_20", l2__bytes="384K"), vary=vary).to_frame()
    assert list(zip(frame["sms"], frame["block"], strict=True)) == [(1, 128), (1, 256), (4, 128), (4, 256)]
    alone = gpusim.run(saxpy, args, config=gpusim.Config("sm_20", sms=4, l2__bytes="384K"), grid=16, block=256)
    assert frame["cycles"][3] == alone.cycles < frame["cycles"][1]


def test_inspection_gives_occupancy(saxpy):
    # An SM of sm_90 holds 32 blocks, which is half of its 64 warps.
    assert gpusim.inspect(saxpy, block=32).kernels[0].occupancy.percent == 50


def test_results_print_and_keep_a_users_text_as_text(saxpy, args):
    label = "<script>alert(1)</script>"
    comparison = gpusim.compare(saxpy, args, configs=["sm_80"], sides={label: {}}, grid=16, block=256)
    assert label in str(comparison)
    assert label not in comparison.to_html() and label not in html.unescape(comparison._repr_html_())
    report = gpusim.run(saxpy, args, grid=16, block=256)
    assert repr(report).startswith("saxpy on sm_90") and report._repr_html_().startswith("<iframe")
    assert report.to_dict()["cycles"] == report.to_frame()["cycles"][0] == report.cycles


def test_the_command_starts_itself_for_a_sweep(command, examples, tmp_path):
    command("sweep", examples / "sweeps" / "saxpy_64k.ron", "--config", "sm_20", "--vary", "sms=2,4")
    assert len((tmp_path / "sweep.csv").read_text().splitlines()) == 3
    assert command("--version").stdout == f"gpusim {gpusim.__version__}\n"
    assert "cannot read" in command("run", "absent.ptx", code=2).stderr


def test_an_estimate_has_every_count_and_changes_no_array(saxpy):
    count = 1 << 25
    x, y = np.ones(count, np.float32), np.ones(count, np.float32)
    report = gpusim.run(saxpy, [count, 2.0, x, y], grid=count // 256, block=256, estimate=True)
    assert report.global_.store.bytes_used == 4 * count and report.sampled.timed_blocks < count // 256 // 4
    assert (y == 1).all()
    with pytest.raises(gpusim.Error, match="without estimate=True"):
        gpusim.run(saxpy, [32, 2.0, x, y], grid=1, block=32, estimate=True, check=True)
