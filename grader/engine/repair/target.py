"""The code that one answer depends on, split into units that can be edited."""

import ast
import builtins
import hashlib
import re
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from typing import Any

from grader.engine.harness.protocol import LoadMode, Program
from grader.engine.judge.definition_graph import DefinitionGraph, SourceStatement
from grader.engine.name_analysis import (
    find_all_names,
    find_declared_names,
    find_defined_names,
    find_read_names,
    find_variables,
)
from grader.engine.repair.edits import generate_edits
from grader.engine.repair.scope import ExerciseTraits
from grader.engine.repair.units import CodeUnit, Edit, Rank
from grader.model.submission import Submission

# Lengths are in characters of unparsed source.
_MAX_UNIT_LENGTH = 4000
_MAX_TOTAL_LENGTH = 12_000
_MAX_COMPILED_LENGTH = 600_000  # over all edits
_MAX_UNIT_COUNT = 60
_MAX_EDIT_COUNT = 1200
_NUMPY_IMPORT = "import numpy as np\n"


class RepairTarget:
    """The `statements` of `submission` that one answer depends on; none if they are too large.

    Definitions of `other_answer_names` are executed but never edited, since their faults belong to
    other exercises.
    """

    def __init__(
        self,
        submission: Submission,
        graph: DefinitionGraph,
        statements: list[SourceStatement],
        other_answer_names: Collection[str],
    ) -> None:
        self.submission = submission
        self._graph = graph
        self._other_answer_names = other_answer_names
        self._global_names_by_file: dict[str, set[str]] = {}
        helpers_first = sorted(statements, key=lambda item: (not item.file, item.node.lineno))
        self.units = [
            CodeUnit(file, node)
            for file, node in helpers_first
            if not isinstance(node, ast.ImportFrom)
        ]
        total_length = sum(len(unit.text) for unit in self.units)
        if total_length > _MAX_TOTAL_LENGTH or len(self.units) > _MAX_UNIT_COUNT:
            self.units = []

    @cached_property
    def editable_units(self) -> dict[int, CodeUnit]:
        """The units that belong to this answer and are short enough to edit, by index."""
        return {
            index: unit
            for index, unit in enumerate(self.units)
            if find_defined_names(unit.original).isdisjoint(self._other_answer_names)
            and len(unit.text) <= _MAX_UNIT_LENGTH
        }

    def get_faulty_statements(self, edit: Edit) -> frozenset[ast.stmt]:
        """Return the statements in which `edit` corrects a fault."""
        unit = self.units[edit.unit_index]
        indices = edit.fault_indices + edit.repeat_indices
        return frozenset(unit.get_statement(unit.nodes[index]) for index in indices)

    def list_edits(self, traits: ExerciseTraits) -> list[Edit]:
        """Return the edits to try for an exercise with `traits`, likeliest first, up to a limit."""
        edits: list[Edit] = []
        for index, unit in self.editable_units.items():
            with suppress(Exception):  # a failure in a diagnosis costs only the diagnosis
                edits += generate_edits(index, unit, traits, self._get_global_names(unit.file))
        max_length = max((len(self.units[edit.unit_index].text) for edit in edits), default=1)
        # A missing operation can be supplied at any step, and a reader looks for it in the last.
        edits.sort(key=lambda edit: -edit.end if edit.rank >= Rank.ADDITIVE else 0)
        edits.sort(key=lambda edit: (edit.rank, edit.unit_index))
        return edits[: min(_MAX_EDIT_COUNT, _MAX_COMPILED_LENGTH // max_length)]

    def count_body_statements(self) -> int:
        """Return the total number of statements directly in the bodies of the units."""
        return sum(len(getattr(unit.original, "body", ())) for unit in self.units)

    def build_setup_program(self, program: Program) -> Program:
        """Return the part of the student's `program` that must be executed before the units."""
        if self._is_self_contained:
            imports = "\n".join(map(ast.unparse, self._graph.get_main_imports()))
            return Program(imports, "submission.py", False, False, (), ())
        return program._replace(load_mode=LoadMode.REQUIRED)

    def compute_cache_key(self, setup_program: Program) -> bytes:
        """Return a digest of `setup_program`, the units and the files, whoever submitted them."""
        files = sorted(self.submission.files.items())
        return hashlib.sha256(repr((setup_program, self.pack_units(), files)).encode()).digest()

    def pack_units(self) -> list[Any]:
        """Return the units in the form that `run_edit_trials` reads in the student's process."""
        return [
            [unit.file, unit.text, self._format_dependents(index), unit.is_definition]
            for index, unit in enumerate(self.units)
        ]

    def pack_edit(self, edit: Edit) -> tuple[int, int, int, str, str]:
        """Return the unit index, start, end and text of `edit`, and the source to run first."""
        prefix = edit.preamble + self._get_missing_import(edit)
        return edit.unit_index, edit.start, edit.end, edit.text, prefix

    def apply_edit(self, edit: Edit) -> str:
        """Return source that redefines the unit of `edit`, repaired, when appended to its file."""
        text = self.units[edit.unit_index].text
        edited = text[: edit.start] + edit.text + text[edit.end :]
        return self._get_missing_import(edit) + edited + self._format_dependents(edit.unit_index)

    def _get_missing_import(self, edit: Edit) -> str:
        """Return the import of numpy if `edit` uses `np` and its file lacks that name, or ""."""
        has_numpy = "np" in self._get_global_names(self.units[edit.unit_index].file)
        return _NUMPY_IMPORT if not has_numpy and re.search(r"\bnp\b", edit.text) else ""

    def _format_dependents(self, index: int) -> str:
        """Return the source of the later units that must run again if the one at `index` changes.

        Those are the units that use it when they are executed, such as a subclass or a wrapper.
        """
        unit, source = self.units[index], ""
        stale_names = find_defined_names(unit.original)
        for later_unit in self.units[index + 1 :]:
            node = later_unit.original
            is_plain_function = isinstance(node, ast.FunctionDef) and not node.decorator_list
            if later_unit.file != unit.file or is_plain_function:
                continue
            if find_all_names(node) & stale_names:
                stale_names |= find_defined_names(node)
                source += f"\n{later_unit.text}"
        return source

    def _get_global_names(self, file: str) -> set[str]:
        """Return the globals of `file` that exist when an edit is tried."""
        if self._is_self_contained:
            return self._declared_names
        if file not in self._global_names_by_file:
            self._global_names_by_file[file] = self._graph.find_global_names(file)
        return self._global_names_by_file[file]

    @cached_property
    def _declared_names(self) -> set[str]:
        """The names that the units and the imports of the main file declare."""
        nodes = [*self._graph.get_main_imports(), *(unit.original for unit in self.units)]
        return {name for node in nodes for name in find_declared_names(node)}

    @cached_property
    def _is_self_contained(self) -> bool:
        """Whether the units are definitions that need nothing else from the file but imports."""
        known_names = self._declared_names | set(dir(builtins))
        for unit in self.units:
            variables = find_variables(list(ast.walk(unit.original)))
            free_names = find_read_names(unit.original).difference(variables)
            if not unit.is_definition or not free_names <= known_names:
                return False
        return not self.submission.files
