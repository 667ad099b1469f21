"""Blackboard: `<title>_<username>_attempt_<time>_<file name>`, with a receipt per attempt."""

import re
from collections import Counter, defaultdict
from collections.abc import Set
from contextlib import suppress
from os.path import commonprefix
from typing import NamedTuple

from grader.engine.submission.files import File, Files
from grader.errors import InvalidSubmissionError
from grader.lms.files.archives.uploads import (
    Download,
    Upload,
    add_file,
    build_download,
    describe_superseded_files,
)
from grader.model.lms import Lms
from grader.model.people import Person

MAX_RECEIPT_BYTES = 1_000_000
# The stem is `<title>_<username>`.
_PREFIX = re.compile(
    r"(?P<stem>[^/]+?)_(?P<word>[^\W\d_]+)_"
    r"(?P<day>\d{4}-\d\d-\d\d)-(?P<time>\d\d-\d\d-\d\d)(?:\.txt$|_(?=.))",
    re.S,
)
_SHORTEST_TITLE = re.compile(r"[^_]*_(?:[0-9]{1,3}_)*")
_ATTEMPT_WORDS = {"attempt", "intento", "poging", "tentativa", "tentative", "tentativo", "versuch"}
_RECEIPT_NAME = ""  # a receipt has nothing after its prefix

_AttemptPaths = dict[str, str]  # by the name that follows the prefix


class _Receipt(NamedTuple):
    name: str
    username: str
    original_names: dict[str, str]  # the student's name for each file, by its path in the download


def count_matches(names: Set[str]) -> int:
    """Return how many of `names` are in Blackboard's layout."""
    return len(_match_prefixes(names))


def read_uploads(files: Files) -> Download:
    """Return the latest attempt in `files` of each student or group."""
    attempts_by_stem: dict[str, dict[str, _AttemptPaths]] = defaultdict(lambda: defaultdict(dict))
    prefixes = _match_prefixes(files.keys())
    unmatched_paths = files.keys() - prefixes.keys()
    for path in files:
        if match := prefixes.get(path):
            time = f"{match['day']}T{match['time'].replace('-', ':')}"
            attempts_by_stem[match["stem"]][time][path[match.end() :]] = path
    receipts = {
        stem: _read_receipt(files.get(attempts[max(attempts)].get(_RECEIPT_NAME, "")), stem)
        for stem, attempts in attempts_by_stem.items()
    }
    title, notices = _infer_title(receipts)
    uploads = []
    for stem, attempts in attempts_by_stem.items():
        receipt, latest_paths = receipts[stem], attempts[max(attempts)]
        person = _create_person(receipt, stem.removeprefix(title) or stem)
        names_by_path = {path: name for name, path in latest_paths.items() if name}
        for path, original_name in receipt.original_names.items():
            if path in names_by_path or path in unmatched_paths:
                names_by_path[path] = original_name
                unmatched_paths.discard(path)
            else:
                notices.append(
                    f"{person.label} sent {original_name}, which is not in the download."
                )
        student_files: Files = {}
        for path, name in names_by_path.items():
            add_file(student_files, name, files[path])
        all_names = {name for paths in attempts.values() for name in paths if name}
        notices += describe_superseded_files(person, all_names - latest_paths.keys(), student_files)
        # With no files, the answer was typed in, and Blackboard puts that in the receipt.
        student_files = student_files or {"text.html": files[latest_paths[_RECEIPT_NAME]]}
        uploads.append(Upload([person], student_files, submitted_at=max(attempts)))
    return build_download(Lms.BLACKBOARD, uploads, unmatched_paths, notices)


def _infer_title(receipts: dict[str, _Receipt]) -> tuple[str, list[str]]:
    """Return the text before the username in the stems of `receipts`, and a notice if unsure."""
    titles = [
        stem.removesuffix(receipt.username)
        for stem, receipt in receipts.items()
        if receipt.username
    ]
    common_text = commonprefix(titles or list(receipts))  # noqa: RUF071 (these are not paths)
    if titles or len(receipts) != 1:
        return common_text[: common_text.rfind("_") + 1], []
    # Nothing shows where the title ends, and the end of a username may be another student's.
    match = _SHORTEST_TITLE.match(common_text)
    title = match[0] if match else ""
    username = common_text.removeprefix(title)
    notice = (
        f"The username in {common_text} is taken to be {username}. "
        "If it is not, name the file after the username."
    )
    return title, [notice] if "_" in username else []


def _create_person(receipt: _Receipt, stem_username: str) -> Person:
    """Return the submitter in `receipt`, or else `stem_username`, which is from the file names."""
    # A receipt with a name but no username is a group's, and a group has no login.
    login = receipt.username if receipt.name else stem_username
    return Person(receipt.username or stem_username, receipt.name, login=login)


def _match_prefixes(names: Set[str]) -> dict[str, re.Match[str]]:
    """Return the match of _PREFIX for each of `names` that has the word for "attempt".

    In an unlisted language, that is the word that most students' files have.
    """
    matches = {name: match for name in names if (match := _PREFIX.match(name))}
    word_stem_pairs = {match.group("word", "stem") for match in matches.values()}
    stem_counts = Counter(word for word, _ in word_stem_pairs)
    return {
        name: match
        for name, match in matches.items()
        if match["word"].lower() in _ATTEMPT_WORDS
        or ("_" in match["stem"] and 2 * stem_counts[match["word"]] > max(len(word_stem_pairs), 2))
    }


def _read_receipt(file: File | None, stem: str) -> _Receipt:
    """Return what the receipt `file` of `stem` says. It is empty if `file` cannot be read.

    Only the first line and the closing list of files are read, since students write the rest.
    """
    text = ""
    if file and file.size <= MAX_RECEIPT_BYTES:
        with suppress(InvalidSubmissionError):
            text = file.read().decode(errors="replace")
    first_line, *lines = text.rstrip().split("\n")
    values = []  # from the last line upwards: a path in the download, then its original name
    while lines and (lines[-1].startswith("\t") or not lines[-1].strip()):
        if value := lines.pop().partition(":")[2].strip():
            values.append(value)
    original_names = {}
    for path, original_path in zip(values[::2], values[1::2], strict=False):
        original_name = original_path.replace("\\", "/").rpartition("/")[2]
        if original_name.strip("."):
            original_names[path] = original_name
    submitter = first_line.partition(":")[2].strip()
    name, _, username = submitter.removesuffix(")").rpartition(" (")
    if name and stem.endswith(f"_{username}"):
        return _Receipt(name, username, original_names)
    return _Receipt(submitter, "", original_names)
