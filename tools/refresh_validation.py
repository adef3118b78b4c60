#!/usr/bin/env python3
"""Rewrite the tables of accuracy in docs/validation.md, and the plot of that by ptxas. An argument names a gpusim binary to use.

Run it after a change to the model. It checks nothing: tests/validation/documented.rs does that in CI, for these tables
and for the figures in README.md and the table of older chips, which are edited by hand.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/validation.md"
HEADINGS = {"builtin": "By the built-in compiler", "ptxas": "By ptxas"}


def row(group: dict) -> list[str]:
    cycles, counters = group["cycles"], group["counters"]
    matches = sum(kind["within_tolerance"] for kind in counters) / sum(kind["cases"] for kind in counters)
    errors = [f"{cycles[f'{kind}_error_percent']:.1f}%" for kind in ("mean", "median", "worst")]
    name = f"`{group['name']}`" if "/" in group["name"] else f"**{group['name']}**"
    return [name, str(group["cases"]), str(group["right_outputs"]), *errors, f"{cycles['correlation']:.3f}", f"{matches:.0%}"]


def refresh(compiler: str) -> int:
    gpusim = [Path(sys.argv[1]).resolve()] if sys.argv[1:] else ["cargo", "run", "--release", "--quiet", "--"]
    command = [*gpusim, "validate", "traces/h100", "--json", "--compiler", compiler]
    command += ["--plot", "docs/validation.svg"] if compiler == "ptxas" else []
    run = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)
    if run.stdout:
        results = json.loads(run.stdout)
        heading = [HEADINGS[compiler], "Cases", "Right outputs", "Mean cycle error", "Median", "Worst", "Correlation", "Counters in tolerance"]
        rows = [heading, ["---"] + ["--:"] * (len(heading) - 1), *map(row, results["groups"] + [results["all"]])]
        table = "".join(f"| {' | '.join(cells)} |\n" for cells in rows)
        figures = re.compile(rf"(?<=<!-- {compiler} -->\n).*?(?=<!-- /{compiler} -->)", re.S)
        PAGE.write_text(figures.sub(lambda _: table, PAGE.read_text()))
    return run.returncode


if __name__ == "__main__":
    sys.exit(max(map(refresh, HEADINGS)))
