#!/usr/bin/env python3
"""Builds the cases of programs.json with nvcc, runs them on a real GPU, and writes FOLDER/expected/NAME.txt.

Each file holds a program's standard output, and then a line `exit N` or `signal N`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
RUNS = 3
TIMEOUT_SECONDS = 60

Case = dict[str, Any]


def build(case: Case, folder: Path, nvcc: str) -> bool:
    """Builds a case's artefacts and its program in a folder of its own, and prints what the compiler says."""
    folder.mkdir()
    for target in [*case.get("artefacts", []), {**case, "output": case["name"]}]:
        sources = [str(HERE / "sources" / source) for source in target["sources"]]
        command = [nvcc, "-arch=sm_90", *sources, *target["flags"], "-o", target["output"]]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if result.stdout or result.stderr:
            print(f"{case['name']}: {result.stdout}{result.stderr}", flush=True)
        if result.returncode:
            return False
    return True


def run(case: Case, folder: Path) -> bytes:
    command = [f"./{case['name']}", *case["args"]]
    result = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, timeout=TIMEOUT_SECONDS, check=False)
    ending = f"signal {-result.returncode}" if result.returncode < 0 else f"exit {result.returncode}"
    return result.stdout + f"{ending}\n".encode()


def record(case: Case, folder: Path, expected: Path) -> str | None:
    """Writes the output of a case's first run, and returns the reason, if any, not to trust it."""
    try:
        outputs = [run(case, folder) for _ in range(RUNS)]
    except subprocess.TimeoutExpired as timeout:
        return f"timed out after printing\n{(timeout.stdout or b'').decode(errors='replace')}"
    (expected / f"{case['name']}.txt").write_bytes(outputs[0])
    if len(set(outputs)) > 1:
        return "its output differs between runs"
    if b"unexpected: " in outputs[0]:
        return "a call failed that should succeed"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="the cases to record (default: all)")
    parser.add_argument("--nvcc", default="nvcc")
    parser.add_argument("--build-only", action="store_true", help="check that the cases compile, with no GPU")
    options = parser.parse_intermixed_args()

    cases: list[Case] = json.loads((HERE / "programs.json").read_text())
    if unknown := set(options.names) - {case["name"] for case in cases}:
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    cases = [case for case in cases if not options.names or case["name"] in options.names]
    expected = options.folder / "expected"
    expected.mkdir(parents=True, exist_ok=True)

    failures = 0
    with tempfile.TemporaryDirectory() as work, ThreadPoolExecutor(os.cpu_count()) as pool:
        builds = [pool.submit(build, case, Path(work, case["name"]), options.nvcc) for case in cases]
        for case, built in zip(cases, builds, strict=True):
            problem = None if built.result() else "does not build"
            if not problem and not options.build_only:
                problem = record(case, Path(work, case["name"]), expected)
            print(f"{case['name']}: {problem or 'ok'}", flush=True)
            failures += problem is not None
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
