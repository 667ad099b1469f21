"""The options that `grade` and `report` share, as the API takes them."""

from argparse import Namespace

from grader.services.run_options import RunOptions


def build_run_options(arguments: Namespace) -> RunOptions:
    """Return the course and the report options in the parsed `arguments`."""
    return RunOptions(
        course=arguments.course,
        out=arguments.out,
        gradebook=arguments.gradebook,
        column=arguments.column,
        show_keys=arguments.show_keys,
        mastery=arguments.mastery,
        # With no names, --replace-marks applies to every student.
        replace_marks=arguments.replace_marks or arguments.replace_marks is not None,
        versions=arguments.versions,
    )
