"""The `gpusim` command."""

import os
import signal
import sys
from pathlib import Path

from . import _native


def main() -> int:
    """Runs the command, which handles signals itself, and passes their handling on to the programs that it starts."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform != "win32":
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    return _native.run_command(["gpusim", *sys.argv[1:]], _script() if "sweep" in sys.argv else None)


def _script() -> Path | None:
    """The script that pip has made for the command, which a sweep starts again."""
    from importlib.metadata import files

    scripts = (Path(file.locate()) for file in files("gpusim") or () if file.name in ("gpusim", "gpusim.exe"))
    return next((Path(os.path.normpath(script)) for script in scripts), None)


if __name__ == "__main__":
    sys.exit(main())
