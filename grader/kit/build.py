"""Assemble the files of a kit, and write the kits of an assignment."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from grader.course.loader import AssignmentFiles
from grader.engine.submission.files import CHECKER_DIRECTORY
from grader.engine.submission.upload import KIT_FILE_MARKER
from grader.kit.leaks import check_for_leaks
from grader.kit.notebook import build_notebook
from grader.kit.prompts import AssignmentRenderer
from grader.kit.vendoring import read_selfcheck_sources
from grader.model.assignment import (
    ASSIGNMENT_FILENAME,
    Assignment,
    check_issued_versions,
    deserialize_assignment,
    serialize_assignment,
    strip_secrets,
)
from grader.util.archives import build_zip
from grader.util.safe_files import write_generated_files


def write_kits(
    files: AssignmentFiles, assignment: Assignment, output_directory: Path
) -> list[Path]:
    """Write the kit of `assignment`, compiled from `files`, and its zip to `output_directory`.

    Each version gets a subdirectory and a zip. Return the paths at the top of the directory.
    Raise GraderError if a kit leaks a secret, or would replace an edited file or an issued version.
    """
    released_version_ids = _iter_released_version_ids(output_directory, assignment.id)
    remedy = "If not, delete that folder, or choose another --out."
    check_issued_versions(assignment, released_version_ids, output_directory, remedy)
    contents: dict[str, bytes] = {}
    for version in assignment.all_versions:
        label = version.version
        kit_files = build_kit_files(files.get_version(label), version)
        prefix = f"{label}/" if label else ""
        contents |= {prefix + name: data for name, data in kit_files.items()}
        zip_name = f"{files.id}-{label}.zip" if label else f"{files.id}.zip"
        contents[zip_name] = build_kit_zip(files.id, kit_files)
    return write_generated_files(output_directory, contents)


def _iter_released_version_ids(output_directory: Path, assignment_id: str) -> Iterator[str]:
    """Yield the version id of each kit of `assignment_id` that is in `output_directory`."""
    for path in output_directory.glob(f"*/{CHECKER_DIRECTORY}/{ASSIGNMENT_FILENAME}"):
        # `write_generated_files` reports a malformed file as edited.
        with suppress(ValueError, LookupError, TypeError):
            released = json.loads(path.read_bytes())["assignment"]
            if released["id"] == assignment_id:
                # Kits from earlier releases of the grader call the field `stamp`.
                yield released["stamp" if "stamp" in released else "version_id"]


def build_kit_zip(directory_name: str, kit_files: dict[str, bytes]) -> bytes:
    """Return a zip that has `kit_files` in the directory `directory_name`."""
    return build_zip({f"{directory_name}/{name}": data for name, data in kit_files.items()})


def build_kit_files(files: AssignmentFiles, assignment: Assignment) -> dict[str, bytes]:
    """Return the contents, by relative path, of the kit of one version of `assignment`.

    `files` are its specs. Raise SpecError if the kit would reveal a secret.
    """
    assignment_json = serialize_assignment(strip_secrets(assignment))
    kit_assignment = deserialize_assignment(assignment_json)
    checker_files = read_selfcheck_sources() | {ASSIGNMENT_FILENAME: assignment_json.encode()}
    texts = _render_text_files(files, kit_assignment, checker_files)
    supplied_sources = [
        data.decode(errors="replace")
        for name, data in assignment.supplied_files.items()
        if name.endswith(".py")
    ]
    public_texts = [assignment_json, *texts.values(), *supplied_sources]
    check_for_leaks(files, assignment, kit_assignment, public_texts)
    return {
        **assignment.supplied_files,
        **{name: text.encode() for name, text in texts.items()},
        **{f"{CHECKER_DIRECTORY}/{name}": data for name, data in checker_files.items()},
    }


def _render_text_files(
    files: AssignmentFiles, assignment: Assignment, checker_files: dict[str, bytes]
) -> dict[str, str]:
    """Return the stub, notebook, handout and scripts of `assignment` and `files`, by filename.

    The notebook embeds `checker_files`.
    """
    renderer = AssignmentRenderer(files, assignment)
    marker = KIT_FILE_MARKER.decode()
    return {
        **_render_scripts(files, renderer),
        f"{assignment.module_name}.ipynb": build_notebook(renderer, checker_files),
        "handout.html": renderer.render("kit/handout.html.j2"),
        "check.py": renderer.render(
            "kit/check.py.j2", kit_file_marker=marker, checker_directory=CHECKER_DIRECTORY
        ),
        "test_practice.py": renderer.render("kit/test_practice.py.j2", kit_file_marker=marker),
    }


def _render_scripts(files: AssignmentFiles, renderer: AssignmentRenderer) -> dict[str, str]:
    """Return the Python files that students complete, by path. A source notebook has no stub."""
    filename, notebook = f"{files.module_name}.py", files.notebook
    if not notebook:
        return {filename: renderer.render("kit/stub.py.j2")}
    scripts = dict(renderer.module_sources)
    if notebook.is_script:
        sources = [cell.text.public for cell in notebook.cells if cell.is_released]
        scripts[filename] = renderer.render("kit/script.py.j2", sources=sources)
    return scripts
