"""`grader schema`."""

from argparse import Namespace

from grader.course.scaffold import generate_json_schema


def run_command(arguments: Namespace) -> int:
    """Print the JSON Schema for specs of `arguments.kind`. Returns 0."""
    print(generate_json_schema(arguments.kind))
    return 0
