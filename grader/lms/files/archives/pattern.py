"""A layout that the instructor states as the start of each file's path, such as `HW1_{id}_`."""

import posixpath
import re
from collections import defaultdict
from os.path import commonprefix

from grader.engine.submission.files import Files
from grader.errors import GraderError
from grader.lms.files.archives.directory import strip_extensions
from grader.lms.files.archives.uploads import Download, Upload, add_file, build_download
from grader.model.lms import Lms
from grader.model.people import Person

MAX_SKIPPED_DEPTH = 2  # of the directories before the id, in a pattern that the grader proposes
_ID_FIELD, _NAME_FIELD = "{id}", "{name}"
_SEPARATORS = "/_- ."
_ID_TERMINATORS = ("/", "_", " - ", "-", "")


class LayoutPattern:
    """`{id}`, `{name}` and `*` each match up to the text that follows, within one directory."""

    def __init__(self, text: str) -> None:
        """Raise GraderError if `text` names no student, or has two fields with nothing between."""
        self._prefix, *tokens = re.split(r"(\{id\}|\{name\}|\*)", text.rstrip("*"))
        fields, terminators = tokens[::2], tokens[1::2]
        self._fields = list(zip(fields, terminators, strict=True))
        has_student_field = _ID_FIELD in fields or _NAME_FIELD in fields
        has_unknown_field = "{" in "".join([self._prefix, *terminators])
        if not has_student_field or has_unknown_field or not all(terminators[:-1]):
            raise GraderError(
                f'The layout "{text}" is not one of {", ".join(Lms)}. A pattern needs {_ID_FIELD} '
                f"or {_NAME_FIELD}, may hold *, and has other text between them, as in "
                f"'HW1_{_ID_FIELD}_'."
            )

    def parse_path(self, path: str) -> tuple[Person, str] | None:
        """Return the owner of `path` and their own name for the file; None if it does not match."""
        if not path.startswith(self._prefix):
            return None
        remainder, values = path.removeprefix(self._prefix), {}
        for field, terminator in self._fields:
            if terminator:
                is_match = terminator in remainder
                value, _, remainder = remainder.partition(terminator)
            else:
                value, _, remainder = remainder.partition("/")
                value = value if remainder else strip_extensions(value)
                is_match = bool(value)
            if not is_match or "/" in value:
                return None
            values[field] = value.strip()
        name = values.get(_NAME_FIELD, "")
        person = Person(values.get(_ID_FIELD, name), name)
        filename = remainder if "." in remainder[1:] else posixpath.basename(path)
        return (person, filename) if person.id else None

    def read_uploads(self, files: Files) -> Download:
        """Return an upload for each student whom this pattern finds in the paths of `files`."""
        files_by_person: dict[Person, Files] = defaultdict(dict)
        unmatched_paths = []
        for path, file in files.items():
            if match := self.parse_path(path):
                person, filename = match
                add_file(files_by_person[person], filename, file)
            else:
                unmatched_paths.append(path)
        uploads = [
            Upload([person], student_files) for person, student_files in files_by_person.items()
        ]
        return build_download(Lms.DIRECTORY, uploads, unmatched_paths)


def suggest_pattern(paths: list[str]) -> str:
    """Return a pattern that finds as many different owners among `paths` as it can."""
    common_text = commonprefix(paths)  # noqa: RUF071 (it may end inside a name)
    prefix = common_text[: max(map(common_text.rfind, _SEPARATORS)) + 1]
    prefix = re.sub(r"[{}*]+", "*", prefix)

    def count_owners(pattern: str) -> int:
        matches = map(LayoutPattern(pattern).parse_path, paths)
        return len({match[0] for match in matches if match})

    patterns = [
        prefix + "*/" * depth + _ID_FIELD + terminator
        for depth in range(MAX_SKIPPED_DEPTH + 1)
        for terminator in _ID_TERMINATORS
    ]
    try:
        return max(patterns, key=count_owners)
    except GraderError:
        return _ID_FIELD
