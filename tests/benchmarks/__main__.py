"""Time each interface, the peers and the lower bound: python -m tests.benchmarks"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.parts import OPTIONAL_PARTS, PARTS, BenchmarkContext
from tests.benchmarks.timing import CORE_COUNT
from tests.support import ROOT

PERFORMANCE_PAGE = ROOT / "docs/performance.md"
SCRIPT_PARTS = ["cold", "rush", "runs", "scale"]  # modules that print their own tables


def iter_table_lines(part_name, context):
    """Run the part `part_name` in `context`, and yield its results as lines of Markdown."""
    if part_name not in SCRIPT_PARTS:
        for workload, seconds, comparison in (PARTS | OPTIONAL_PARTS)[part_name](context):
            yield f"| {workload} | {seconds:.3g} s | {comparison} |"
        return
    yield ""
    command = [sys.executable, "-m", f"tests.benchmarks.{part_name}"]
    output = subprocess.check_output(command, cwd=ROOT, text=True)
    if output.startswith("{"):
        yield from ("| Work | Figure |", "|---|---|")
        yield from (f"| {label} | {value:g} |" for label, value in json.loads(output).items())
    else:
        yield from output.splitlines()


def update_page(row):
    """Replace the page's table row that has the label of `row`, keeping any further cells."""
    new_cells = row.split("|")[:-1]
    if new_cells[1].strip() in ("Work", "---"):
        return
    lines = PERFORMANCE_PAGE.read_text("utf-8").split("\n")
    for index, line in enumerate(lines):
        old_cells = line.split("|")
        if old_cells[:2] == new_cells[:2]:
            lines[index] = "|".join(new_cells + old_cells[len(new_cells) :])
    PERFORMANCE_PAGE.write_text("\n".join(lines), "utf-8")


def main():
    part_names = [*PARTS, *OPTIONAL_PARTS, *SCRIPT_PARTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--peers", type=Path, help="a directory that keeps the peers' environments")
    parser.add_argument("--only", nargs="+", choices=part_names, default=[*PARTS, *SCRIPT_PARTS])
    parser.add_argument("--write", action="store_true", help=f"update {PERFORMANCE_PAGE.name}")
    options = parser.parse_args()
    print(f"Seed {options.seed}, {CORE_COUNT} cores\n\n| Work | Time | Ratio |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        peers_directory = (options.peers or Path(directory, "peers")).resolve()
        context = BenchmarkContext(Path(directory), peers_directory, options.seed)
        for part_name in sorted(options.only, key=part_names.index):
            for line in iter_table_lines(part_name, context):
                print(line, flush=True)
                if options.write and line.startswith("|"):
                    update_page(line)


if __name__ == "__main__":
    main()
