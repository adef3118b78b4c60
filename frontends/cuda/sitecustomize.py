"""Runs when a Python starts under `gpusim exec`, and starts the gpusim package once torch or Triton is imported."""

import importlib.machinery
import importlib.util
import os
import sys

FOLDER = os.path.dirname(__file__)


class Watcher:
    """A finder of modules that finds none itself."""

    def find_spec(
        self, name: str, path: object = None, target: object = None
    ) -> "importlib.machinery.ModuleSpec | None":
        if name not in ("torch", "triton"):
            return None
        sys.meta_path.remove(self)
        try:
            from gpusim._activation import activate_for_exec
        except ImportError as error:
            message = "warning: {} needs the gpusim package to simulate {}'s kernels ({}); pip install it there"
            print(message.format(sys.executable, "Triton", error), file=sys.stderr)
            return None
        activate_for_exec(FOLDER)
        # The import that is under way would pass over the finders that have just been added.
        return importlib.util.find_spec(name)


def run_hidden_module() -> None:
    """Runs the module of this name that this one hides, if the user's Python has one."""
    hidden = importlib.machinery.PathFinder.find_spec(__name__, [entry for entry in sys.path if entry != FOLDER])
    if hidden and hidden.loader:
        sys.modules[__name__] = importlib.util.module_from_spec(hidden)
        hidden.loader.exec_module(sys.modules[__name__])


sys.meta_path.insert(0, Watcher())
run_hidden_module()
