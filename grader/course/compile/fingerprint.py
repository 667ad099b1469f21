"""A digest of everything that determines an assignment's scores, and of nothing else.

It hashes sources rather than values, whose last bits differ between machines. A key with its
default value is omitted, so that adding a key to the format changes no fingerprint.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any

from msgspec import NODEFAULT, Struct, structs

from grader.course.compile.canonical_source import canonicalize_source
from grader.course.loader import AssignmentFiles
from grader.course.parameters import find_placeholders
from grader.model.assignment import get_module_name
from grader.util.yaml_text import is_free_text_key

# The YAML keys that affect wording or presentation, but no score.
_IGNORED_KEYS = {
    "about",
    "competencies",
    "edition",
    "explanation",
    "format",
    "hand_in",
    "hints",
    "introduction",
    "mastery",
    "model_answer",
    "notebook",
    "order",
    "outcomes",
    "plot",
    "removed",
    "says",
    "starter",
    "statement",
    "text",
    "title",
    "why",
    "wrong",
}
# A field is hashed under its YAML key, except that stored fingerprints have these instead.
_KEY_ALIASES = {"from": "exercises"}
_IGNORED_FILE_SUFFIXES = (".md", ".pyc", ".bak", ".orig", "~", "Thumbs.db")


def compute_fingerprint(files: AssignmentFiles, seed: str) -> str:
    """Return the fingerprint of the assignment in `files` under `seed`, as 16 hex digits.

    All versions of an assignment have the same fingerprint.
    """
    files = files.get_version(next(iter(files.versions)))
    course = _serialize_spec(files.course.spec) | {"seed": seed}
    exercises = sorted((file.id, _serialize_spec(file.spec)) for file in files.exercises)
    components = [json.dumps([sorted(course.items()), _serialize_spec(files.spec), exercises])]
    components += _serialize_files(files.solutions_directory)
    components += _serialize_files(files.supplied_directory)
    if files.notebook:
        components.append(json.dumps(list(files.notebook.iter_fingerprint_components())))
    for file in files.exercises:  # the canonical source omits docstrings, and so their doctests
        name = f"{file.id}.py"
        is_tested = name in (
            getattr(file.spec, "tests", ""),
            getattr(file.spec, "hidden_tests", ""),
        )
        if is_tested and (path := files.solutions_directory / name).is_file():
            components.append(_compute_digest(path.read_bytes()))
    if files.version.label:
        components.append(_serialize_versions(files))
    # A shared file counts only if a component mentions it, and may then mention others.
    unused_paths = _find_shared_paths(files)
    while mentioned_paths := _filter_mentioned_paths(unused_paths, "\n".join(components)):
        for path in mentioned_paths:
            unused_paths.remove(path)
            components += _serialize_files(path)
    return _compute_digest("\0".join(components).encode(errors="backslashreplace"))


def _compute_digest(content: bytes) -> str:
    """Return 16 hex digits of the SHA-256 of `content`, with CRLF read as LF."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _serialize_versions(files: AssignmentFiles) -> str:
    """Return JSON of what the first version in `files` omits: ids, pooled specs and formulas."""
    version_ids = [version.version_id for version in files.versions.values()]
    excluded_specs = [
        (exercise_id, _serialize_spec(files.all_exercises[exercise_id].spec))
        for exercise_id in sorted(files.version.excluded_exercise_ids)
    ]
    formulas = [
        (exercise_id, key_path, text)
        for exercise_id, file in [("", files.raw_file), *sorted(files.raw_exercise_files.items())]
        for key_path, text in sorted(find_placeholders(file.data), key=str)
        if not is_free_text_key(key_path)
    ]
    return json.dumps([version_ids, excluded_specs, formulas])


def _serialize_spec(spec: Struct) -> dict[str, Any]:
    """Return the fields of `spec` that affect scores and are not defaults, sorted by YAML key."""
    keys = [_KEY_ALIASES.get(key, key) for key in spec.__struct_encode_fields__]
    defaults = spec.__struct_defaults__  # type: ignore[attr-defined,unused-ignore]
    padded_defaults = [NODEFAULT] * (len(keys) - len(defaults)) + list(defaults)
    fields = {
        key: _serialize_value(value)
        for key, value, default in zip(keys, structs.astuple(spec), padded_defaults, strict=True)
        if key not in _IGNORED_KEYS and value != default and value not in ([], {})
    }
    return dict(sorted(fields.items()))


def _serialize_value(value: Any) -> Any:
    """Return a spec's `value` as JSON data. Dicts keep their order, as inputs are drawn in it."""
    if isinstance(value, Struct):
        return _serialize_spec(value)
    if isinstance(value, dict):
        return [[key, _serialize_value(item)] for key, item in value.items()]
    if isinstance(value, list):
        return [_serialize_value(item) for item in value]
    return value.value if isinstance(value, Enum) else value


def _find_shared_paths(files: AssignmentFiles) -> set[Path]:
    """Return the non-YAML paths beside the specs of `files`, and those shared in solutions/."""
    assignment_modules = set(map(get_module_name, files.course.exercise_ids))
    candidates = [
        *files.solutions_directory.parent.glob("[!._]*"),
        *files.file.path.parent.glob("[!.]*"),
    ]
    return {
        path
        for path in candidates
        if path.name not in assignment_modules and path.suffix.lower() not in (".yaml", ".yml")
    }


def _filter_mentioned_paths(paths: set[Path], text: str) -> list[Path]:
    """Return, sorted, the `paths` whose name without `.py` occurs in `text` as a whole word."""
    return sorted(
        path
        for path in paths
        if re.search(rf"\b{re.escape(path.name.removesuffix('.py'))}\b", text)
    )


def _serialize_files(root: Path) -> Iterator[str]:
    """Yield the relative path and canonical source or digest of each file at or under `root`."""
    paths = {path.relative_to(root).parts: path for path in (root, *root.rglob("*"))}
    for parts, path in sorted(paths.items()):
        is_hidden = any(part.startswith(".") for part in parts)
        if not path.is_file() or is_hidden or path.name.endswith(_IGNORED_FILE_SUFFIXES):
            continue
        content = path.read_bytes()
        summary = canonicalize_source(content) if path.suffix == ".py" else _compute_digest(content)
        if summary:
            yield f"{'/'.join(parts)} {summary}"
