"""The names that users type or parse are those in public_names.json.

A rename inside the package must leave that file as it is. Edit it only to add to the interface.
"""

import csv
import inspect
import json
import re
from contextlib import suppress
from pathlib import Path

import pytest

import grader
from grader import authoring
from grader.cli import main
from grader.course.loader import Course
from tests.compatibility import scenarios
from tests.support import ROOT
from tests.term import Term

PINNED = json.loads(Path(__file__).with_name("public_names.json").read_text("utf-8"))
COURSES = {"bundled": ROOT, "cookbook": ROOT / "docs/cookbook"}


def run_command(capsys, *arguments):
    """Return what the command printed."""
    with suppress(SystemExit):  # argparse exits after --help
        main(list(arguments))
    return capsys.readouterr().out


def describe_commands(capsys):
    """Return the flags, and the choices of arguments, by command."""
    commands = re.findall(r"(?m)^    ([a-z]+)\b", run_command(capsys, "--help"))
    description = {}
    for command in commands:
        usage = run_command(capsys, command, "--help").partition("\n\n")[0]
        description[command] = sorted(re.findall(r"--[a-z-]+|\{[^}]+\}", usage))
    return description


def list_schema_keys(node, definitions, prefix=""):
    """Yield the dotted path of each YAML key and choice that the JSON Schema `node` allows."""
    if isinstance(node, list):
        for item in node:
            yield from list_schema_keys(item, definitions, prefix)
    if not isinstance(node, dict):
        return
    if "$ref" in node:
        yield from list_schema_keys(definitions[node["$ref"].split("/")[-1]], definitions, prefix)
    for choice in node.get("enum", ()):
        yield f"{prefix}={choice}"
    for key, child in node.get("properties", {}).items():
        yield f"{prefix}.{key}"
        yield from list_schema_keys(child, definitions, f"{prefix}.{key}")
    for keyword in ("anyOf", "oneOf", "items", "additionalProperties", "then", "else"):
        yield from list_schema_keys(node.get(keyword), definitions, prefix)


def describe_spec_keys(capsys):
    description = {}
    for spec in ("course", "assignment", "exercise"):
        schema = json.loads(run_command(capsys, "schema", spec))
        description[spec] = sorted(set(list_schema_keys(schema, schema["$defs"])))
    return description


def describe_signature(function):
    """Return the signature of `function` without its annotations."""
    parameters = inspect.signature(function).parameters.values()
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    return str(inspect.Signature(bare))


def describe_api():
    functions = {name: getattr(grader, name) for name in grader.__all__ if name != "GraderError"}
    functions |= {name: getattr(authoring, name) for name in ("also_right", "mistake", "check")}
    return {name: describe_signature(function) for name, function in functions.items()}


def describe_fingerprints():
    return {
        f"{name}/{assignment_id}": grader.load(assignment_id, course).fingerprint
        for name, course in COURSES.items()
        for assignment_id in Course(course).exercise_ids
    }


def describe_version_stamps(directory):
    roster = directory / "roster.csv"
    roster.write_text("Name,Student ID\n" + "".join(f"Sample {n},{100 + n}\n" for n in range(8)))
    grader.release("unit-5-exam", directory / "kits", course=ROOT, roster=roster)
    rows = csv.DictReader((directory / "kits/versions.csv").read_text("utf-8-sig").splitlines())
    return {row["ID"]: row["stamp"] for row in rows}


def describe_result_fields(directory):
    """Return the field names at each level of the JSON that today's grader writes."""
    term = Term(directory)
    for name, text in scenarios.EXAM_FILES.items():
        term.write_file(f"course/{name}", text)
    scenarios.write_download_results(term)
    scenarios.write_gradescope_results(term)
    scenarios.write_exam_results(term)
    documents = [json.loads(path.read_bytes()) for path in directory.glob("*/results.json")]
    documents.append(term.grade(term.write_file("report.py", b"%PDF-1.7"), out=None))
    results = [result for document in documents for result in document["results"]]
    exercises = [exercise for result in results for exercise in result["exercises"]]
    levels = {
        "document": documents,
        "result": results,
        "outcome": [outcome for result in results for outcome in result["outcomes"].values()],
        "exercise": exercises,
        "code": [exercise["code"] for exercise in exercises if "code" in exercise],
    }
    return {level: sorted(set().union(*objects)) for level, objects in levels.items()}


def test_commands_and_flags(capsys):
    assert describe_commands(capsys) == PINNED["commands"]


def test_spec_keys(capsys):
    assert describe_spec_keys(capsys) == PINNED["spec_keys"]


def test_api_signatures():
    assert describe_api() == PINNED["api"]


@pytest.mark.parametrize("name", ["varied", "Array", "Indices"])
def test_authoring_names(name):
    assert name in vars(authoring)


def test_error_class_name():
    assert grader.GraderError.__name__ == "GraderError"


def test_fingerprints():
    assert describe_fingerprints() == PINNED["fingerprints"]


def test_version_stamps(tmp_path):
    assert describe_version_stamps(tmp_path) == PINNED["version_stamps"]


def test_result_fields(tmp_path):
    assert describe_result_fields(tmp_path) == PINNED["result_fields"]
