"""Fuzz each parser for exceptions, then scale its inputs up to find superlinear time."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.fuzz.targets import TARGETS

TIME_FRACTIONS = {"coverage": 0.75, "scaling": 0.25}  # by search mode


def run_search(mode, target_name, directory, seconds):
    """Search `target_name` in `mode` for `seconds`, and return whether `directory` has no finding.

    libFuzzer exits its process, so each search runs in a subprocess.
    """
    directory.mkdir(parents=True, exist_ok=True)
    log_path = directory / f"{mode}.log"
    command = [sys.executable, "-m", "tests.fuzz.search", mode, target_name, directory]
    with log_path.open("w") as log_file:
        status = subprocess.run([*command, str(seconds)], stderr=log_file).returncode
    summary = f"exited early; see {log_path}" if status else log_path.read_text().splitlines()[-1]
    print(f"{target_name}, {mode}: {summary}", flush=True)
    return status == 0 and not any(directory.glob("finding-*"))


def main():
    parser = argparse.ArgumentParser("python -m tests.fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"all by default: {', '.join(TARGETS)}")
    parser.add_argument("--seconds", type=int, default=120, help="for each target")
    parser.add_argument("--keep", type=Path, help="a directory of inputs and findings to resume")
    options = parser.parse_args()
    if unknown_names := set(options.targets) - TARGETS.keys():
        parser.error(f"there is no target {', '.join(unknown_names)}")
    output_directory = options.keep or Path(tempfile.mkdtemp(prefix="grader-fuzz-"))
    is_clean = True
    for name in options.targets or TARGETS:
        for mode, fraction in TIME_FRACTIONS.items():
            seconds = max(1, round(fraction * options.seconds))
            is_clean &= run_search(mode, name, output_directory / name, seconds)
    sys.exit(0 if is_clean else f"The findings are in {output_directory}.")


if __name__ == "__main__":
    main()
