"""Find the data files, figures, modules and packages that a source uses."""

import ast
import os
import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from grader.course.notebook.cells import Cell
from grader.course.notebook.markers import CODE_PLACEHOLDER, MarkerError, SplitText, split_code
from grader.course.notebook.python_source import iter_imported_modules, parse_cell
from grader.course.notebook.scripts import find_test_files, read_python_file
from grader.engine.sandbox.imports import get_package_name
from grader.errors import SpecError

_LINK = re.compile(r"""\]\(<?([^()<>\s]{1,300})|\b(?:src|href) ?= ?["']?([^"'<>\s]{1,300})""")
_FILENAME = re.compile(r"[\w/-]{1,200}\.\w{1,8}(?:\.\w{1,3})?")
_SECRET_NAME = re.compile(r"solution|soln|answer|hidden|secret|private|expected|\bkey\b", re.I)
_WRITER_NAME = re.compile(r"to_\w+|save\w*|write\w*|imsave|imwrite")
_FORMAT_FIELD = re.compile(r"\{[^{}]{0,40}\}|%\d{0,2}[sdi]")
_GLOB = re.compile(r"[\w ./*-]+")
_PROVIDED_PACKAGES = {"numpy", "IPython", "otter", "nose", "pytest", "gradescope_utils"}


class Resources(NamedTuple):
    """What a source needs besides itself. Paths are POSIX paths relative to its directory."""

    supplied_paths: list[str]  # released unchanged
    student_modules: dict[str, SplitText]  # released without their solutions, by path
    secret_paths: list[str]  # used only by solutions or hidden tests, and not released
    outside_paths: list[str]  # named by the source, but not under its directory
    packages: list[str]
    figure_paths: list[str]  # those of `supplied_paths` that only Markdown names


def find_resources(source_path: Path, cells: list[Cell], withheld: list[str]) -> Resources:
    """Return the resources of `source_path`, which has `cells`.

    A file that matches a pattern in `withheld` is secret. Raise SpecError for an invalid module.
    """
    finder = _ResourceFinder(source_path)
    for cell in cells:
        if cell.is_code:
            finder.add_code(cell.text if cell.is_released else _get_unreleased_text(cell))
    code_paths = set(finder.public_paths)
    for cell in cells:
        if not cell.is_code:
            finder.add_markdown(cell.text.public)
    finder.add_secret_modules()
    # A file of tests may have hidden ones, even if public code names it or its directory.
    test_paths = {f"tests/{cell.question.name}.py" for cell in cells if cell.question}
    if source_path.suffix.lower() == ".py":
        test_paths.update(map(finder.get_relative_path, find_test_files(source_path)))
    released = {
        path
        for path in finder.public_paths - finder.written_paths - test_paths
        if not any(fnmatch(path, pattern) for pattern in withheld)
    }
    student_modules = {path: text for path, text in finder.modules.items() if path in released}
    return Resources(
        supplied_paths=sorted(released - student_modules.keys()),
        student_modules=student_modules,
        secret_paths=sorted((finder.secret_paths | finder.public_paths) - released),
        outside_paths=sorted(finder.outside_paths),
        packages=sorted(finder.packages - _PROVIDED_PACKAGES - sys.stdlib_module_names),
        figure_paths=sorted(released - code_paths),
    )


def _get_unreleased_text(cell: Cell) -> SplitText:
    """Return the text of `cell`, which students get only as visible tests in the self-check."""
    visible_tests = "\n".join(test.visible for test in cell.tests)
    return cell.text._replace(public=visible_tests or cell.text.public)


class _ResourceFinder:
    """Collects the files under the directory of `source_path` that code and Markdown name."""

    def __init__(self, source_path: Path) -> None:
        self._source_path = source_path
        self._directory = source_path.parent
        self._secret_sources: list[str] = []
        self.public_paths: set[str] = set()
        self.secret_paths: set[str] = set()
        self.written_paths: set[str] = set()  # a solution's output is an answer
        self.outside_paths: set[str] = set()
        self.modules: dict[str, SplitText] = {}  # those with secrets
        self.packages: set[str] = set()

    def add_markdown(self, text: str) -> None:
        """Add the files that the Markdown `text` shows, links to or names."""
        for match in _LINK.finditer(text):
            self.public_paths.update(self._find_files(unquote(match[1] or match[2]), False))
        for name in _FILENAME.findall(text):
            paths = self._find_files(name, False)
            self.public_paths.update(path for path in paths if not _SECRET_NAME.search(path))

    def add_code(self, text: SplitText) -> None:
        """Add the files, modules and packages that the code `text` names."""
        self._secret_sources += [text.reference, text.hidden_tests]
        public_strings = set(_iter_strings(text.public))
        for name in public_strings:
            self.public_paths.update(self._find_files(name, True))
        for name in set(_iter_strings(text.reference)) - public_strings:
            for path in self._find_files(name, True):
                paths = self.secret_paths if _SECRET_NAME.search(path) else self.public_paths
                paths.add(path)
        for name in _iter_strings(text.hidden_tests):
            self.secret_paths.update(self._find_files(name, True))
        if text.solution:
            for name in _iter_written_names(text.reference):
                self.written_paths.update(self._find_files(name, False))
        for path in self._iter_modules(text.public):
            if path not in self.modules and path not in self.public_paths:
                self._add_module(path)

    def add_secret_modules(self) -> None:
        """Add the modules and packages that only solutions and hidden tests import."""
        for source in self._secret_sources:  # grows during iteration
            for path in self._iter_modules(source):
                if path not in self.public_paths | self.secret_paths:
                    self.secret_paths.add(path)
                    self._secret_sources.append(read_python_file(self._directory / path))
        for path in sorted(self.public_paths):  # such as those that only Markdown names
            if path.endswith(".py") and path not in self.modules:
                self._add_module(path)

    def _add_module(self, path: str) -> None:
        """Add the module at `path`, and whatever it names."""
        self.public_paths.add(path)
        source = read_python_file(self._directory / path)
        try:
            text = split_code(source, CODE_PLACEHOLDER)
        except MarkerError as error:
            raise SpecError(f"{self._directory / path}, line {error.line}: {error}") from None
        if text.public != source:
            self.modules[path] = text
        self.add_code(text)

    def _iter_modules(self, source: str) -> Iterator[str]:
        """Yield the path of each local module that `source` imports, and add the other packages."""
        for name in iter_imported_modules(source):
            package, stem = name.partition(".")[0], name.replace(".", "/")
            if package == self._source_path.stem:
                continue
            paths = self._find_files(f"{stem}.py", False)
            if (self._directory / stem / "__init__.py").is_file():
                paths = self._find_files(f"{stem}/**/*.py", False)
            yield from paths
            if not any((self._directory / (package + suffix)).exists() for suffix in ("", ".py")):
                self.packages.add(get_package_name(package))

    def _find_files(self, name: str, may_be_directory: bool) -> list[str]:
        """Return the files that the path or pattern `name` refers to.

        If `may_be_directory`, it may refer to all files in a directory. Notebooks and hidden files
        are left out, as is a file with a name like "solution" that `name` does not spell out.
        """
        name = os.path.normpath(name.replace("\\", "/")).replace(os.sep, "/")
        if len(name) > 300 or not name.isprintable() or not name.strip("./*") or "://" in name:
            return []
        path = self._directory / name
        if name.startswith("..") or os.path.isabs(name):
            self.outside_paths.update([name] if os.path.isfile(path) else [])
            return []
        if os.path.isfile(path):
            paths = [path]
        else:
            pattern = _FORMAT_FIELD.sub("*", name)
            if may_be_directory and os.path.isdir(path):
                pattern = f"{name}/**/*"
            elif "*" not in pattern or not _GLOB.fullmatch(pattern) or not _is_specific(pattern):
                return []
            paths = [item for item in self._directory.glob(pattern) if item.is_file()]
            paths = [
                item for item in paths if not _SECRET_NAME.search(self.get_relative_path(item))
            ]
        return [
            self.get_relative_path(item)
            for item in paths
            if item != self._source_path and item.suffix not in (".ipynb", ".pyc")
            if not any(part.startswith(".") for part in self.get_relative_path(item).split("/"))
        ]

    def get_relative_path(self, path: Path) -> str:
        return path.relative_to(self._directory).as_posix()


def _is_specific(pattern: str) -> bool:
    """Return whether the glob `pattern` is valid, and fixes a directory or a data file's suffix."""
    if pattern.endswith("/**/*.py"):
        return True
    return "**" not in pattern and bool(re.search(r"^\w[\w -]*/|\.(?!py$)[a-z]\w{1,7}$", pattern))


def _iter_strings(source: str) -> Iterator[str]:
    """Yield the strings in `source` that may be paths. An f-string has `*` for each field."""
    for node in ast.walk(parse_cell(source)):
        if isinstance(node, ast.JoinedStr):
            parts = (getattr(part, "value", None) for part in node.values)
            yield "".join(part if isinstance(part, str) else "*" for part in parts)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
    for line in source.split("\n"):
        if line.lstrip().startswith(("%", "!")):
            yield from _FILENAME.findall(line)


def _iter_written_names(source: str) -> Iterator[str]:
    """Yield the constant paths that `source` writes to."""
    for node in ast.walk(parse_cell(source)):
        match node:
            case ast.Call(ast.Name("open"), [ast.Constant(str(name)), ast.Constant(str(mode))]):
                yield from [name] if "w" in mode else []
            case ast.Call(ast.Attribute(attr=method), [ast.Constant(str(name)), *_]):
                yield from [name] if _WRITER_NAME.fullmatch(method) else []
