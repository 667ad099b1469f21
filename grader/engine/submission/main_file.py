"""Select the file to grade from several code files."""

import posixpath
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from grader.engine.submission.outline import build_outline
from grader.model.results import Note
from grader.model.submission import Submission
from grader.util.text import sanitize_line

_MAX_LISTED_PATH_COUNT = 3


class Candidate:
    """A code file that may be the main one, and those of `answer_names` that it implements."""

    def __init__(self, submission: Submission, answer_names: Collection[str]) -> None:
        self.submission = submission
        self.outline = build_outline(submission.source, submission.starter_sources)
        self.answered_names = self.outline.implemented_names.intersection(answer_names)
        self.dependencies: set[Candidate] = set()  # those that it imports or runs


class _Priority(NamedTuple):
    """The sort key of a candidate. The greatest is graded."""

    answer_count: int
    has_assignment_name: bool
    copy_number: int  # the 2 of "lab (2).py"
    is_script: bool
    negated_depth: int
    path: str


def select_main_file(candidates: list[Candidate], module_name: str) -> Submission:
    """Return the submission of the best of `candidates`, for the assignment module `module_name`.

    If an unrelated candidate also has answers, the result gets a note that explains the choice.
    """
    if len(candidates) == 1:
        return candidates[0].submission
    _resolve_dependencies(candidates)
    helpers = {helper for candidate in candidates for helper in candidate.dependencies}
    priorities = {candidate: _compute_priority(candidate, module_name) for candidate in candidates}
    best, *others = sorted(
        candidates,
        key=lambda item: (priorities[item].answer_count, item not in helpers, priorities[item]),
        reverse=True,
    )
    alternatives = [
        other
        for other in others
        if other.answered_names
        and other not in best.dependencies
        and best not in other.dependencies
    ]
    if alternatives:
        reason = _explain_priority(priorities[best], priorities[alternatives[0]])
        _record_alternatives(best, alternatives, reason)
    return best.submission


def _resolve_dependencies(candidates: list[Candidate]) -> None:
    """Fill in the `dependencies` of `candidates`. A `%run` or `import *` brings answers along."""
    candidates_by_filename = defaultdict[str, list[Candidate]](list)
    for candidate in candidates:
        candidates_by_filename[posixpath.basename(candidate.submission.path)].append(candidate)
    for candidate in candidates:
        # For each file that it loads, whether it gets all of that file's names.
        loaded_files = {posixpath.basename(path): True for path in candidate.outline.run_paths}
        for module, names in candidate.outline.imports:
            filename = f"{module.rpartition('.')[2]}.py"
            loaded_files[filename] = loaded_files.get(filename, False) or "*" in names
        for filename, gets_all_names in loaded_files.items():
            for dependency in set(candidates_by_filename[filename]) - {candidate}:
                candidate.dependencies.add(dependency)
                if gets_all_names:
                    candidate.answered_names |= dependency.answered_names


def _compute_priority(candidate: Candidate, module_name: str) -> _Priority:
    """Return the sort key of `candidate`, for an assignment whose module is `module_name`."""
    path = candidate.submission.path
    stem = posixpath.basename(path).partition(".")[0].lower().replace("-", "_")
    suffix = stem.removeprefix(module_name).strip(" _()")
    is_numbered = suffix.isdecimal() and len(suffix) < 5
    has_assignment_name = stem.startswith(module_name) and (not suffix or is_numbered)
    return _Priority(
        answer_count=len(candidate.answered_names),
        has_assignment_name=has_assignment_name,
        copy_number=int(suffix) if has_assignment_name and is_numbered else 0,
        is_script=candidate.submission.cells is None,
        negated_depth=-path.count("/"),
        path=path,
    )


def _explain_priority(best: _Priority, second: _Priority) -> str:
    """Return a clause that tells the student why `best` was preferred to `second`."""
    if best.answer_count != second.answer_count:
        return f"it answers more exercises ({best.answer_count} against {second.answer_count})"
    if best.has_assignment_name != second.has_assignment_name:
        return "both answer as many exercises, and it has the assignment's name"
    if best.copy_number != second.copy_number:
        return "both answer as many exercises, and it is the later copy"
    if best.is_script != second.is_script:
        return "both answer as many exercises, and a .py file then comes before a notebook"
    return "nothing but the path tells them apart"


def _record_alternatives(best: Candidate, alternatives: list[Candidate], reason: str) -> None:
    """Add to the submission of `best` a note with `reason`, and the answers in `alternatives`."""
    submission = best.submission
    paths = ", ".join(other.submission.path for other in alternatives[:_MAX_LISTED_PATH_COUNT])
    if len(alternatives) > _MAX_LISTED_PATH_COUNT:
        paths += " and others"
    message = f"{submission.path} was graded rather than {paths}, because {reason}."
    submission.notes.append(Note(sanitize_line(message, 600), needs_review=True))
    for other in reversed(alternatives):
        for name in other.answered_names - best.answered_names:
            submission.answers_in_other_files[name] = other.submission.path
