"""The commands and their options."""

import argparse
from argparse import ArgumentParser
from typing import TypeAlias

from grader import __version__

CANVAS_TOKEN_VARIABLES = ("CANVAS_TOKEN", "CANVAS_API_TOKEN", "CANVAS_API_KEY")

_Subparsers: TypeAlias = "argparse._SubParsersAction[ArgumentParser]"


def build_parser() -> ArgumentParser:
    """Return the parser of the whole command line. It stores the command's name as `command`."""
    parser = ArgumentParser(prog="grader", description="Grade numpy exercises, confined.")
    parser.add_argument("--version", action="version", version=f"linalg-grader {__version__}")
    parser.add_argument("--course", dest="global_course", help=argparse.SUPPRESS)
    subparsers = parser.add_subparsers(
        title="commands", dest="command", metavar="COMMAND", required=True
    )
    _add_grading_commands(subparsers)
    _add_service_commands(subparsers)
    _add_authoring_commands(subparsers)
    _add_lms_commands(subparsers)
    return parser


def _add_grading_commands(subparsers: _Subparsers) -> None:
    parser = _add_command(
        subparsers,
        "demo",
        "Grade a made-up class, from its Canvas download to its reports.",
        uses_course=False,
    )
    parser.add_argument("--out", default="demo-results", metavar="DIR", help="default: %(default)s")
    parser.add_argument("--serve", action="store_true", help="then serve it in the browser")
    _add_port_option(parser)

    parser = _add_command(subparsers, "grade", "Grade one submission or a whole class.")
    parser.add_argument("assignment")
    parser.add_argument("path", help="one file, a folder of students, or an LMS download")
    parser.add_argument("--one", action="store_true", help="the folder is a single submission")
    parser.add_argument(
        "--layout",
        help="how the download is laid out: an LMS's name, `folder`, or a pattern such as "
        "'HW1_{id}_'",
    )
    parser.add_argument(
        "--student", metavar="WHO", help="whose one submission this is: an id, login, email or name"
    )
    parser.add_argument(
        "--as-version",
        metavar="LABEL",
        help="mark this one student's work in this version, whatever it says",
    )
    parser.add_argument(
        "--jobs", type=int, metavar="N", help="submissions at once (default: cores)"
    )
    _add_report_options(parser)
    parser.add_argument(
        "--no-sandbox", action="store_true", help="do not confine the code (unsafe)"
    )

    parser = _add_command(
        subparsers,
        "report",
        "Build the reports from a Gradescope export, without running any student's code.",
    )
    parser.add_argument("assignment")
    parser.add_argument("path", help="Gradescope's export of the submissions")
    parser.add_argument(
        "--marking-done",
        action="store_true",
        help="all answers have been marked in Gradescope, so take their totals from it",
    )
    _add_report_options(parser)

    parser = _add_command(
        subparsers,
        "outcomes",
        "Join several assignments' results into one mastery table and page.",
        uses_course=False,
    )
    parser.add_argument("results", nargs="+", help="a results folder for each assignment")
    parser.add_argument("--out", default=".", metavar="DIR", help="default: the current folder")
    _add_mastery_option(parser)


def _add_service_commands(subparsers: _Subparsers) -> None:
    parser = _add_command(
        subparsers,
        "serve",
        "Serve a course, or a results folder, to students and staff in the browser.",
    )
    _add_data_directory_argument(parser)
    _add_port_option(parser)
    parser.add_argument("--host", default="127.0.0.1", help="listen here (default: %(default)s)")
    parser.add_argument(
        "--url", help="the address that people use, such as https://labs.example.edu"
    )
    parser.add_argument("--roster", metavar="FILE", help="give these students a link each")
    parser.add_argument("--name", help="yours, as the author of changes (default: your login)")

    parser = _add_command(
        subparsers,
        "backup",
        "Copy a service's records, accounts and keys into a zip, even while it runs.",
    )
    _add_data_directory_argument(parser)
    parser.add_argument("--out", required=True, metavar="FILE", help="the zip to write")


def _add_authoring_commands(subparsers: _Subparsers) -> None:
    _add_command(
        subparsers, "list", "List the assignments and their exercises, points and outcomes."
    )

    parser = _add_command(subparsers, "release", "Write the students' kit, and a zip of it.")
    parser.add_argument("assignment")
    parser.add_argument("--out", required=True, metavar="DIR", help="the kit's folder")
    parser.add_argument(
        "--roster",
        metavar="FILE",
        help="a roster or gradebook export, to list who gets which version",
    )

    parser = _add_command(
        subparsers, "init", "Start a course of your own, with a secret seed.", uses_course=False
    )
    parser.add_argument("directory", metavar="folder")
    parser.add_argument("--empty", action="store_true", help="leave the bundled exercises out")

    parser = _add_command(
        subparsers,
        "new",
        "Add an exercise that already verifies, for you to edit, or import your own notebook.",
    )
    parser.add_argument("assignment", help="an assignment's id; it is created if need be")
    parser.add_argument("exercise", nargs="?", help="the name of the function or variable")
    exclusive_group = parser.add_mutually_exclusive_group()
    exclusive_group.add_argument(
        "--question", action="store_true", help="a question, not a function"
    )
    exclusive_group.add_argument(
        "--from",
        dest="source",
        metavar="FILE",
        help="import your notebook, or your script with its tests; the tests are run",
    )

    parser = _add_command(
        subparsers, "verify", "Prove that exercises pass right answers and catch wrong ones."
    )
    parser.add_argument("assignment", nargs="?", help="default: all of them")
    parser.add_argument("--seeds", type=int, default=20, metavar="N", help="default: %(default)s")

    parser = _add_command(
        subparsers, "schema", "Print the JSON Schema of a spec, for an editor.", uses_course=False
    )
    parser.add_argument(
        "kind", nargs="?", default="exercise", choices=["exercise", "assignment", "course"]
    )


def _add_lms_commands(subparsers: _Subparsers) -> None:
    parser = _add_command(
        subparsers, "export", "Write an autograder bundle for Gradescope or PrairieLearn."
    )
    parser.add_argument("platform", type=str.lower, choices=["gradescope", "prairielearn"])
    parser.add_argument("assignment")
    parser.add_argument("--out", required=True, metavar="PATH", help="the zip, or the folder")
    parser.add_argument(
        "--mark-questions",
        action="store_true",
        help="on PrairieLearn, mark the questions too; students then see at once if they were "
        "right",
    )

    parser = _add_command(
        subparsers,
        "canvas",
        "Grade Canvas's new attempts, and show or post their grades and feedback.",
    )
    parser.epilog = (
        f"The access token is read from the environment variable {CANVAS_TOKEN_VARIABLES[0]}."
    )
    parser.add_argument("assignment")
    parser.add_argument("--url", required=True, help="such as https://canvas.example.edu")
    parser.add_argument("--course-id", required=True, type=int, metavar="N")
    parser.add_argument("--assignment-id", required=True, type=int, metavar="N")
    parser.add_argument("--post", action="store_true", help="post, rather than only show")
    exclusive_group = parser.add_mutually_exclusive_group()
    exclusive_group.add_argument(
        "--watch", action="store_true", help="keep posting as attempts come in"
    )
    exclusive_group.add_argument(
        "--final", action="store_true", help="include the questions' marks"
    )
    parser.add_argument(
        "--interval",
        type=float,
        default=60,
        metavar="S",
        help="seconds between passes of --watch (default: %(default)s)",
    )
    parser.add_argument(
        "--accept",
        nargs="+",
        type=int,
        default=[],
        metavar="ID",
        help="with --final, count these students' attempts though they had seen their final "
        "feedback",
    )
    parser.add_argument(
        "--out",
        metavar="DIR",
        help="the results folder, with the reports, the overrides and what was posted "
        "(default: the last one given)",
    )
    parser.add_argument("--state", metavar="DIR", help="the results folder until --out is given")
    parser.add_argument(
        "--show-keys", action="store_true", help="put questions' keys in the final feedback"
    )
    _add_versions_option(parser)
    _add_mastery_option(parser)


def _add_command(
    subparsers: _Subparsers, name: str, description: str, uses_course: bool = True
) -> ArgumentParser:
    """Add the command `name` and return its parser, which has --course if `uses_course`."""
    parser = subparsers.add_parser(name, help=description, description=description)
    parser.set_defaults(reports_default_course=uses_course)
    if uses_course:
        parser.add_argument(
            "--course",
            metavar="DIR",
            help="the course's folder (default: the one you are in, else the bundled course)",
        )
    return parser


def _add_report_options(parser: ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", help="write results, feedback and reports here")
    parser.add_argument("--json", action="store_true", help="print one JSON document instead")
    parser.add_argument(
        "--gradebook", metavar="FILE", help="your LMS's gradebook export, or a roster"
    )
    parser.add_argument(
        "--column", metavar="NAME", help="this assignment's column in the gradebook"
    )
    parser.add_argument(
        "--replace-marks",
        nargs="*",
        metavar="WHO",
        help="write over marks that someone else put in the gradebook: these students', or all",
    )
    _add_versions_option(parser)
    parser.add_argument(
        "--show-keys", action="store_true", help="put questions' keys in the feedback"
    )
    _add_mastery_option(parser)


def _add_data_directory_argument(parser: ArgumentParser) -> None:
    parser.set_defaults(reports_default_course=False)  # a results directory records its course
    parser.add_argument(
        "directory",
        nargs="?",
        metavar="folder",
        help="a results folder, or where the service keeps its data "
        "(default: served/ in the course)",
    )


def _add_port_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--port",
        type=int,
        default=8000,
        metavar="N",
        help="default: %(default)s; 0 takes any that is free",
    )


def _add_versions_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--versions",
        metavar="FILE",
        help="the list of who was given which version, from `grader release --roster`",
    )


def _add_mastery_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--mastery", type=_parse_fraction, metavar="SHARE", help="such as 0.8 or 80%%"
    )


def _parse_fraction(text: str) -> float:
    """Return the fraction that `text` gives, such as 0.8 for "0.8", "0,8", "80" or "80%"."""
    try:
        value = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a share such as 0.8 or 80%") from None
    return value / 100 if value > 1 or text.endswith("%") else value
