"""The entry point of `grader verify`: check each assignment, version and exercise."""

import math
from collections.abc import Iterable, Iterator

from grader.course.bank import Bank
from grader.course.compile.assignment import compile_assignment, load_assignment_solutions
from grader.course.compile.mathematics import accepts_zero_for_nonzero_key
from grader.course.compile.solutions import Solution
from grader.course.loader import AssignmentFiles, Course
from grader.course.verify.bank import verify_bank
from grader.course.verify.code_exercise import CodeExerciseVerifier
from grader.course.verify.findings import FAIL, NOTE, OK, Finding, Remark
from grader.course.verify.notebook import verify_notebook_points
from grader.course.verify.suites import verify_suites
from grader.course.verify.versions import (
    CompiledVersion,
    verify_option_references,
    verify_versions_differ,
)
from grader.engine.judge.questions import matches_value
from grader.errors import GraderError
from grader.model.exercises import Question
from grader.util.text import format_count

__all__ = ["Finding", "verify_course"]

_MAX_SEED_COUNT = 1000
_MIN_SEED_COUNT_PER_VERSION = 3


def verify_course(course: Course, assignment_id: str | None, seed_count: int) -> list[Finding]:
    """Return the findings for `assignment_id`, or for all of `course` if it is None.

    Cases are drawn from `seed_count` seeds. Raise GraderError if that is out of range, and
    SpecError if an assignment does not compile.
    """
    if not 1 <= seed_count <= _MAX_SEED_COUNT:
        raise GraderError(
            f"The number of seeds must be from 1 to {_MAX_SEED_COUNT:,}, not {seed_count}."
        )
    if bank_id := course.find_bank_id(assignment_id or ""):
        return list(verify_bank(Bank(course, bank_id), _verify_version))
    if assignment_id:
        assignments = [course.load_assignment(assignment_id)]
    else:
        assignments = course.load_assignments()
    findings: list[Finding] = []
    for files in assignments:
        findings += verify_notebook_points(files)
        if files.version.label:
            findings += _verify_all_versions(files, seed_count)
        else:
            findings += _verify_version(files, load_assignment_solutions(files), seed_count)
    for bank_id in () if assignment_id else course.bank_ids:
        findings += verify_bank(Bank(course, bank_id), _verify_version)
    if uncovered_outcomes := _find_uncovered_outcomes(course, assignments):
        subject = assignments[0].id if assignment_id else "course"
        message = f"No Core exercise covers {', '.join(uncovered_outcomes)}."
        findings.append(Finding(NOTE, subject, message))
    return findings


def _find_uncovered_outcomes(course: Course, assignments: list[AssignmentFiles]) -> list[str]:
    """Return the outcomes of `course` that no Core exercise in `assignments` is tagged with."""
    covered_outcomes = {
        outcome
        for files in assignments
        for exercise in files.exercises
        if not exercise.spec.tags.is_extension
        for outcome in exercise.spec.tags.outcomes
    }
    return [outcome for outcome in course.spec.outcomes if outcome not in covered_outcomes]


def _verify_all_versions(files: AssignmentFiles, seed_count: int) -> Iterator[Finding]:
    """Yield the findings for the versions of `files`, which divide `seed_count` among them.

    A finding that several versions have is yielded once, with their labels.
    """
    assignment = compile_assignment(files)
    even_seed_count = math.ceil(seed_count / len(files.versions))
    version_seed_count = min(seed_count, max(_MIN_SEED_COUNT_PER_VERSION, even_seed_count))
    versions = []
    labels_by_finding: dict[Finding, list[str]] = {}
    for label in files.versions:
        version_files = files.get_version(label)
        solutions = load_assignment_solutions(version_files)
        versions.append(CompiledVersion(assignment.get_version(label), solutions))
        for finding in _verify_version(version_files, solutions, version_seed_count):
            labels_by_finding.setdefault(finding, []).append(label)
    subjects = list(dict.fromkeys(finding.subject for finding in labels_by_finding))
    for finding in sorted(labels_by_finding, key=lambda finding: subjects.index(finding.subject)):
        scope = _describe_versions(labels_by_finding[finding], len(versions))
        yield finding._replace(message=f"In {scope}: {finding.message}")
    yield from verify_option_references(versions)
    yield from verify_versions_differ(versions)


def _describe_versions(labels: list[str], version_count: int) -> str:
    """Return a phrase, such as "versions A, C", for `labels` out of `version_count` versions."""
    if len(labels) == version_count:
        return "every version"
    noun = "versions" if len(labels) > 1 else "version"
    return f"{noun} {', '.join(labels)}"


def _verify_version(
    files: AssignmentFiles, solutions: dict[str, Solution], seed_count: int
) -> Iterator[Finding]:
    """Yield the findings for each exercise in `files`, with `solutions`, on `seed_count` seeds."""
    assignments = [
        compile_assignment(files, solutions, seed)
        for seed in files.course.generate_seeds(seed_count)
    ]
    suite_remarks = verify_suites(assignments)
    remarks: Iterable[Remark]
    for exercise in files.exercises:
        if question := assignments[0].questions.get(exercise.id):
            remarks = _verify_question(question)
        elif manual_exercise := assignments[0].manual_exercises.get(exercise.id):
            item_count = format_count(len(manual_exercise.rubric), "item")
            remarks = [Remark(OK, f"marked by hand, on {item_count}")]
        elif exercise.id not in assignments[0].code_exercises:
            remarks = []
        else:
            remarks = CodeExerciseVerifier(files, exercise, solutions, assignments).verify()
        for remark in (*remarks, *suite_remarks.get(exercise.id, ())):
            yield Finding(remark.kind, f"{files.id}/{exercise.id}", remark.message)


def _verify_question(question: Question) -> Iterator[Remark]:
    """Yield remarks on the tolerance of `question`, and whether its wrong answers are distinct.

    Compilation has already checked that its key is valid and equals no wrong answer.
    """
    assert question.key
    if accepts_zero_for_nonzero_key(question):
        yield Remark(NOTE, "The `tolerance` is so wide that an answer of 0 is accepted.")
    answers = [answer for answer, _ in question.key.wrong_answers]
    for index, answer in enumerate(answers):
        if any(matches_value(question, answer, earlier) for earlier in answers[:index]):
            message = f"Wrong answer {index + 1} equals an earlier one. Remove one of them."
            yield Remark(FAIL, message)
            return
    yield Remark(OK, f"{format_count(len(answers), 'wrong answer')} explained")
