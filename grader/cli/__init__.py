"""The `grader` command: parse the arguments, load the command's module, and run it."""

import io
import os
import sys

from grader.cli.commands import load_command
from grader.cli.parser import build_parser
from grader.course.location import describe_default_course
from grader.errors import GraderError
from grader.util.process import run_and_exit, tune_interpreter


def run() -> None:
    """Run `main` and exit with its status. This is the console script's entry point."""
    run_and_exit(main)


@tune_interpreter()
def main(argv: list[str] | None = None) -> int:
    """Run the command line `argv` (default: the process's), and return the exit status.

    It is 0 on success, 1 if something was not graded or verified, and 2 on a refusal.
    """
    _configure_output_encoding()
    arguments = build_parser().parse_args(argv)
    arguments.course = getattr(arguments, "course", None) or arguments.global_course
    try:
        if arguments.reports_default_course and not arguments.course:
            is_stdout_parsed = getattr(arguments, "json", False) or getattr(
                arguments, "watch", False
            )
            stream = sys.stderr if is_stdout_parsed else sys.stdout
            print(describe_default_course(), file=stream, flush=True)
        return int(load_command(arguments.command).run_command(arguments))
    except BrokenPipeError:
        # Otherwise the flush at exit would raise it again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (GraderError, OSError) as error:
        print(f"grader: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("grader: interrupted.", file=sys.stderr)
        return 130


def _configure_output_encoding() -> None:
    """Make stdout and stderr replace the characters that they cannot encode."""
    # Redirected output on Windows would otherwise show both ✓ and ✗ as "?".
    encoding = "utf-8" if sys.platform == "win32" else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="replace")
