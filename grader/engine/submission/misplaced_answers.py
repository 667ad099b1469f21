"""Detect answers that are in a location or a file format where they cannot be executed."""

import html
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping

from grader.engine.harness.tokens import get_first_tokens
from grader.engine.submission.outline import build_outline
from grader.errors import InvalidSubmissionError
from grader.model.submission import Submission

_FORMAT_DESCRIPTIONS = {
    **dict.fromkeys([".doc", ".docx"], "a Word file"),
    **dict.fromkeys([".odt", ".pages"], "a text document"),
    **dict.fromkeys([".html", ".htm", ".mht", ".mhtml", ".webarchive"], "a web page"),
    **dict.fromkeys([".png", ".jpg", ".jpeg", ".heic"], "a picture"),
    **dict.fromkeys([".gz", ".tgz"], "a tar or gzip archive"),
    **dict.fromkeys([".url", ".webloc"], "a link"),
    ".pdf": "a PDF",
    ".rtf": "a rich-text file",
    ".rar": "a RAR archive",
    ".7z": "a 7-Zip archive",
    ".tar": "a tar archive",
    ".pyc": "compiled Python",
    ".lnk": "a shortcut",
}
_EXTENSIONS_BY_MAGIC_BYTES = {
    b"%PDF": ".pdf",
    b"\xd0\xcf\x11\xe0": ".doc",
    b"PK\x03\x04": ".docx",
    b"{\\rt": ".rtf",
    b"\x89PNG": ".png",
}
_HTML_START = re.compile(rb"<(?:[!?]|[a-z]+[\s>])|From: <Saved by|MIME-Version:", re.I)
_HTML_LINE_BREAK = re.compile(r"<(?:br|/?p|/?pre|/?div)\b[^<>]*>", re.I)
_HTML_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_MAX_SEARCHED_BYTES = 4 * 2**20  # of each document
_MAX_TOKENIZED_LINE_COUNT = 300
_ADVICE = "Hand in the .py or .ipynb file that you worked on."


def check_code_format(path: str, data: bytes) -> None:
    """Raise `InvalidSubmissionError` if `data`, named as code by `path`, is in another format."""
    is_html = _HTML_START.match(data[:4096].lstrip(b"\xef\xbb\xbf \t\r\n"))
    extension = ".html" if is_html else _EXTENSIONS_BY_MAGIC_BYTES.get(data[:4])
    if extension:
        description = _FORMAT_DESCRIPTIONS[extension]
        raise InvalidSubmissionError(f"{path} is {description}, not Python. {_ADVICE}")


def check_documents(documents: Mapping[str, bytes], answer_names: Collection[str]) -> None:
    """Raise `InvalidSubmissionError` if one of `documents` may hold any of `answer_names`.

    This is for an upload whose code implements nothing, where a score of 0 would then be unfair.
    """
    for path, data in documents.items():
        description = _FORMAT_DESCRIPTIONS.get(posixpath.splitext(path)[1].lower())
        if any(find_answers_in_text(_extract_text(data), answer_names)):
            message = f"{path} has answers in it, but is {description or 'not code'}."
            raise InvalidSubmissionError(f"{message} {_ADVICE}")
        if description:
            message = f"{path} is {description}, which cannot be graded."
            raise InvalidSubmissionError(f"{message} {_ADVICE}")


def find_answers_in_documents(
    documents: Mapping[str, bytes], answer_names: Collection[str]
) -> dict[str, str]:
    """Return, for each of `answer_names` that one of `documents` appears to define, its path."""
    return {
        name: path
        for path, data in documents.items()
        for name, _ in find_answers_in_text(_extract_text(data), answer_names)
    }


def find_answers_in_text(text: str, answer_names: Collection[str]) -> Iterator[tuple[str, int]]:
    """Yield each of `answer_names` that the prose or comments in `text` define, with its line.

    A function or class counts only once it has a `return`: before that it may be a mere signature.
    """
    if not _has_any_name(text, answer_names):
        return
    prefixes = ("def", "class", *answer_names)
    tokenized_count = 0
    open_definition = None
    for line_number, raw_line in enumerate(text.split("\n"), 1):
        line = raw_line.lstrip(" \t\xa0#>`*-")
        may_define = line.startswith(prefixes) and _has_any_name(line, answer_names)
        if may_define and tokenized_count < _MAX_TOKENIZED_LINE_COUNT:
            tokenized_count += 1
            match get_first_tokens(line, 3):
                case ["def" | "class", name, _] if name in answer_names:
                    open_definition = name, line_number
                case [name, "=", value] if name in answer_names and value not in ("None", "..."):
                    yield name, line_number
        if "NotImplementedError" in line:
            open_definition = None
        elif open_definition and _has_return_statement(line):
            yield open_definition
            open_definition = None


def describe_redefinitions(submission: Submission, answer_names: Collection[str]) -> list[str]:
    """Return a message for each of `answer_names` that `submission` implements more than once."""
    messages = []
    for name in answer_names:
        if not _may_be_redefined(name, submission.source):
            continue
        outline = build_outline(submission.source, submission.starter_sources)
        definitions = [d for d in outline.definitions if d.name == name and not d.is_nested]
        functions = [d for d in definitions if d.is_function]
        lines = [d.line for d in functions or definitions if d.is_implemented]
        if len(lines) > 1:
            earlier = submission.format_location("", lines[-2])
            last = submission.format_location("", lines[-1])
            messages.append(
                f"`{name}` is defined more than once: at {earlier}, and again at {last}. "
                "The last definition counts."
            )
    return messages


def is_handout(path: str) -> bool:
    """Return whether `path` is named like the kit's HTML handout."""
    filename = posixpath.basename(path).lower()
    return filename.startswith("handout") and filename.endswith(".html")


def _may_be_redefined(name: str, source: str) -> bool:
    """Return whether a text search finds `name` defined twice, so `source` is worth parsing."""
    if source.count(name) < 2:
        return False
    declaration_count = source.count(f"def {name}") + source.count(f"class {name}")
    assignment_count = source.count(f"{name} =") + source.count(f"{name}=")
    return declaration_count > 1 or assignment_count > 1


def _has_any_name(text: str, names: Collection[str]) -> bool:
    return any(name in text for name in names)


def _has_return_statement(line: str) -> bool:
    return line.startswith(("return ", "return(")) or ": return " in line


def _extract_text(data: bytes) -> str:
    """Return the start of the document `data` as text, without any HTML markup."""
    text = data[:_MAX_SEARCHED_BYTES].decode(errors="replace")
    if "</" not in text:
        return text
    return html.unescape(_HTML_TAG.sub("", _HTML_LINE_BREAK.sub("\n", text)))
