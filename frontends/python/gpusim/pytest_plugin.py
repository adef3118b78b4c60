"""`pytest --gpusim` runs a test suite's Triton kernels on the simulator."""

import pytest

from . import Device, Error, activate, deactivate

_DEVICE = pytest.StashKey[Device]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("gpusim", "a simulated GPU")
    group.addoption("--gpusim", action="store_true", help="run Triton's kernels on gpusim, and serve device='cuda'")
    group.addoption("--gpusim-config", metavar="NAME", help="the same, on this GPU in place of sm_90")
    group.addoption("--gpusim-functional", action="store_true", help="the same, with no timing, which is faster")
    group.addoption("--gpusim-check", action="store_true", help="the same, and look for races and unwritten memory")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest.py may ask whether there is a card."""
    given = early_config.known_args_namespace
    if given.gpusim or given.gpusim_config or given.gpusim_functional or given.gpusim_check:
        try:
            name = given.gpusim_config
            early_config.stash[_DEVICE] = activate(name, functional=given.gpusim_functional, check=given.gpusim_check)
        except Error as error:
            raise pytest.UsageError(f"--gpusim: {error}") from None
        early_config.add_cleanup(deactivate)


@pytest.fixture
def gpusim_device(pytestconfig: pytest.Config) -> Device:
    """The device that `--gpusim` has activated. Without that option, the test is skipped."""
    if _DEVICE not in pytestconfig.stash:
        pytest.skip("it needs --gpusim")
    return pytestconfig.stash[_DEVICE]


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
    if _DEVICE in config.stash and (summary := config.stash[_DEVICE].summary()).kernels:
        terminalreporter.section("gpusim")
        terminalreporter.write_line(str(summary))
