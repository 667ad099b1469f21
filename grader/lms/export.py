"""Export autograder bundles, each of which carries the engine and one compiled assignment."""

import json
import shlex
import uuid
from collections.abc import Callable
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from grader.course.compile.assignment import compile_assignment
from grader.course.loader import AssignmentFiles
from grader.errors import GraderError
from grader.kit.build import build_kit_files, build_kit_zip
from grader.kit.prompts import AssignmentRenderer
from grader.kit.vendoring import read_autograder_sources
from grader.lms import gradescope_failure, prairielearn
from grader.lms.autograder import GRADER_FAILURE_MESSAGE, JsonObject
from grader.lms.requirements import format_constraints, format_requirements
from grader.model.assignment import ASSIGNMENT_FILENAME, Assignment, serialize_all_versions
from grader.util.archives import build_zip
from grader.util.safe_files import replace_file, write_generated_files
from grader.util.templates import render_template

_MAX_PRAIRIELEARN_TIMEOUT_SECONDS = 600


def export_gradescope(files: AssignmentFiles, output_path: Path) -> Path:
    """Write the Gradescope zip of `files` to `output_path`, or into it if it is a directory.

    Return the path of the zip. Raise GraderError if that is an existing file other than a bundle.
    """
    assignment = compile_assignment(files)
    if output_path.is_dir():
        output_path /= f"{files.id}-gradescope.zip"
    if output_path.exists() and not _is_bundle(output_path):
        raise GraderError(
            f"{output_path} exists and is not a bundle from this grader. Choose another --out."
        )
    run_script = _render_run_script(
        "lms/gradescope_run.sh.j2", gradescope_failure.serialize_failure
    )
    contents = {
        "setup.sh": render_template("lms/gradescope_setup.sh.j2").encode(),
        "requirements.txt": format_requirements(assignment.packages).encode(),
        "constraints.txt": format_constraints(assignment.packages).encode(),
        "run_autograder": run_script,
        **_build_bundle_files(assignment, "gradescope"),
    }
    replace_file(output_path, build_zip(contents))
    return output_path


def export_prairielearn(
    files: AssignmentFiles, output_directory: Path, mark_questions: bool
) -> Path:
    """Write the PrairieLearn question for `files` to `output_directory`, and return that path.

    With `mark_questions`, the questions are scored. Raise GraderError if nothing else would be.
    """
    assignment = compile_assignment(files)
    required_exercises = (
        exercise for exercise in assignment.exercises if not exercise.is_extension
    )
    if not mark_questions and all(exercise.has_key for exercise in required_exercises):
        raise GraderError(f"{files.id} has only questions, so give --mark-questions.")
    has_versions = bool(assignment.version)
    bundle = _build_bundle_files(assignment, "prairielearn", mark_questions, has_versions)
    bundle["run.sh"] = _render_run_script("lms/prairielearn.sh.j2", prairielearn.serialize_failure)
    contents = {
        "info.json": json.dumps(_build_question_info(assignment), indent=2).encode(),
        **_build_question_files(files, assignment, mark_questions),
        **{f"tests/{name}": data for name, data in bundle.items()},
    }
    write_generated_files(output_directory, contents)
    return output_directory


def _build_question_info(assignment: Assignment) -> JsonObject:
    """Return PrairieLearn's info.json for `assignment`."""
    unique_name = f"linalg-grader:{assignment.course}/{assignment.id}"
    return {
        "uuid": str(uuid.uuid5(uuid.NAMESPACE_URL, unique_name)),
        "title": assignment.title,
        "topic": assignment.course,
        "type": "v3",
        "singleVariant": True,
        "gradingMethod": "External",
        "externalGradingOptions": {
            "image": "prairielearn/grader-python",
            "entrypoint": "/grade/tests/run.sh",
            "timeout": _compute_timeout_seconds(assignment),
        },
    }


def _compute_timeout_seconds(assignment: Assignment) -> int:
    """Return a job timeout that allows for code that sleeps through every limit of `assignment`."""
    call_seconds = max(
        sum(
            exercise.time_limit * len(exercise.groups)
            for exercise in version.code_exercises.values()
        )
        + sum(2 * suite.seconds * len(suite.tests) for suite in version.suites.values())
        for version in assignment.all_versions
    )
    timeout_seconds = round(60 + 5 * call_seconds + 60 * assignment.load_seconds)
    return min(timeout_seconds, _MAX_PRAIRIELEARN_TIMEOUT_SECONDS)


def _build_question_files(
    files: AssignmentFiles, assignment: Assignment, mark_questions: bool
) -> dict[str, bytes]:
    """Return question.html, each version's kit and any server.py of `assignment`, by path.

    `files` are its specs. `mark_questions` decides what the page says about the questions.
    """
    contents = {}
    panels = {}
    for version in assignment.all_versions:
        version_files = files.get_version(version.version)
        # Any student who knows a kit's filename can download it, so it has the version id.
        suffix = f"-{version.version_id}" if version.version_id else ""
        kit_filename = f"{files.id}{suffix}.zip"
        kit_zip = build_kit_zip(files.id, build_kit_files(version_files, version))
        contents[f"clientFilesQuestion/{kit_filename}"] = kit_zip
        panel = AssignmentRenderer(version_files, version).render(
            "lms/question_panel.html.j2", mark_questions=mark_questions, kit_filename=kit_filename
        )
        # PrairieLearn renders the page as a Mustache template.
        panels[version.version] = panel.replace("{{", "&#123;&#123;")
    contents["question.html"] = render_template("lms/question.html.j2", panels=panels).encode()
    if assignment.version:
        contents["server.py"] = render_template("lms/server.py.j2", labels=list(panels)).encode()
    return contents


def _is_bundle(path: Path) -> bool:
    """Return whether `path` is a zip with a compiled assignment at its top."""
    try:
        with ZipFile(path) as archive:
            return ASSIGNMENT_FILENAME in archive.namelist()
    except BadZipFile:
        return False


def _build_bundle_files(
    assignment: Assignment, platform: str, *main_arguments: bool
) -> dict[str, bytes]:
    """Return run.py, every version of `assignment` and the engine's source, by path.

    run.py passes `main_arguments` to `main` in the module of `platform`.
    """
    script = render_template("lms/run.py.j2", platform=platform, main_arguments=main_arguments)
    return {
        "run.py": script.encode(),
        **serialize_all_versions(assignment),
        **read_autograder_sources(platform),
    }


def _render_run_script(template_name: str, serialize_failure: Callable[[str], JsonObject]) -> bytes:
    """Return the shell script `template_name`, which writes fallback results before Python starts.

    `serialize_failure` makes those results from a message.
    """
    message = (
        f"{GRADER_FAILURE_MESSAGE}\n"
        "For the staff: the grader did not start, or was killed. See its output."
    )
    fallback_results = shlex.quote(json.dumps(serialize_failure(message)))
    return render_template(
        template_name, fallback_results=fallback_results, message=shlex.quote(message)
    ).encode()
