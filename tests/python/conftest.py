import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest_plugins = ["pytester"]

EXAMPLES = Path(__file__).parent.parent.parent / "examples"


def pytest_sessionstart():
    """Tests are skipped for want of a package, so CI names those that it has installed."""
    for name in os.environ.get("GPUSIM_NEEDS", "").split():
        assert importlib.util.find_spec(name), f"{name} is not installed"


@pytest.fixture
def examples():
    return EXAMPLES


@pytest.fixture
def saxpy():
    """saxpy(int n, float a, float* x, float* y), which sets y to a * x + y."""
    return EXAMPLES / "saxpy.ptx"


@pytest.fixture
def command(tmp_path):
    """Runs `gpusim` in an empty folder, and returns the finished process once it has the exit code."""

    def run(*words, code=0, env=None):
        line = [sys.executable, "-m", "gpusim", *map(str, words)]
        done = subprocess.run(
            line, cwd=tmp_path, env={**os.environ, **(env or {})}, capture_output=True, text=True, check=False
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def script(tmp_path, command):
    """Runs a Python script's text under `gpusim exec` with some flags."""

    def run(text, *flags, **options):
        (tmp_path / "script.py").write_text(text)
        return command("exec", *flags, "--", sys.executable, "script.py", **options)

    return run
