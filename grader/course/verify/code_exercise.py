"""Verify one code exercise by grading its solutions, known mistakes and mutants."""

from collections.abc import Iterator
from functools import partial

from grader.course.compile.kinds import get_exercise_handler
from grader.course.compile.solutions import MistakeImplementation, Solution
from grader.course.loader import AssignmentFiles, ExerciseFile
from grader.course.specs import FunctionSpec
from grader.course.verify.findings import FAIL, NOTE, OK, Remark
from grader.course.verify.in_process_grader import InProcessGrader
from grader.course.verify.inputs import (
    describe_untested_defaults,
    find_always_equal_sizes,
    find_ill_conditioned_group,
    find_unseeded_input,
)
from grader.course.verify.mutants import Mutant, generate_mutants
from grader.course.verify.trivial_answers import describe_passing_trivial_answers
from grader.engine.diagnosis.violations import describe_violation
from grader.engine.judge.definition_graph import DefinitionGraph
from grader.engine.judge.source_rules import AnswerSource
from grader.model.assignment import Assignment
from grader.model.results import Status
from grader.model.submission import Submission
from grader.util.text import format_count


class CodeExerciseVerifier:
    """Verifies `exercise_file` on `assignments`: the version `files`, compiled for each seed."""

    def __init__(
        self,
        files: AssignmentFiles,
        exercise_file: ExerciseFile[FunctionSpec],
        solutions: dict[str, Solution],
        assignments: list[Assignment],
    ) -> None:
        self._files = files
        self._exercise_file = exercise_file
        self._solution = solutions[exercise_file.id]
        self._correct_functions = {
            exercise_file.id: self._solution.reference,
            **self._solution.alternatives,
        }
        self._graders = [
            InProcessGrader(assignment, assignment.code_exercises[exercise_file.id])
            for assignment in assignments
        ]
        self._course_grader = self._graders[0]  # it has the cases that students are graded on
        self._practice_grader = self._course_grader.restrict_to_practice()

    def verify(self) -> list[Remark]:
        """Return the failures and notes, preceded by an OK summary if nothing failed."""
        remarks = [
            *self._verify_correct_functions(),
            *self._verify_mistakes(),
            *self._verify_inputs(),
            *self._verify_source_rules(),
            *self._verify_trivial_answers(),
        ]
        mutants = list(generate_mutants(self._solution))
        survivors = [
            mutant for mutant in mutants if self._course_grader.is_correct(mutant.function)
        ]
        remarks += _merge_remarks(list(map(self._classify_survivor, survivors)))
        if any(remark.kind == FAIL for remark in remarks):
            return remarks
        return [Remark(OK, self._format_summary(len(mutants), len(survivors))), *remarks]

    def _verify_correct_functions(self) -> Iterator[Remark]:
        """Yield a failure for the reference and each alternative that is graded incorrect."""
        for name, function in self._correct_functions.items():
            for grader in (*self._graders, self._practice_grader):
                if not grader.is_correct(function):
                    feedback = _quote_feedback(grader.grade(function).feedback)
                    yield Remark(FAIL, f"The right method `{name}` is marked wrong. {feedback}")
                    break

    def _verify_mistakes(self) -> Iterator[Remark]:
        """Yield a remark for each known mistake that passes or is not diagnosed as itself."""
        for mistake in self._solution.mistakes:
            if remark := self._verify_mistake(mistake):
                yield remark

    def _verify_mistake(self, mistake: MistakeImplementation) -> Remark | None:
        """Return the first problem in grading `mistake` on any seed or in the kit, or None."""
        subject = f"The mistake `{mistake.id}`"
        for grader in self._graders:
            result = grader.grade(mistake.function)
            if result.status is Status.CORRECT:
                return Remark(FAIL, f"{subject} can earn full marks. Add a case that shows it.")
            if not result.mistake and result.diagnosis.startswith("raises-"):
                return Remark(
                    NOTE,
                    f"{subject} only raises, which other code may do too, so it is never named. "
                    "Add a practice case on which it returns a wrong value.",
                )
            if result.mistake != mistake.id:
                return Remark(
                    FAIL,
                    f"{subject} does not get its own diagnosis. Does another one behave alike? "
                    f"{_quote_feedback(result.feedback)}",
                )
        if self._course_grader.exercise.has_secret_answer:
            return None
        if self._practice_grader.grade(mistake.function).mistake != mistake.id:
            message = f"The practice cases alone do not identify the mistake `{mistake.id}`."
            return Remark(NOTE, message)
        return None

    def _verify_inputs(self) -> Iterator[Remark]:
        """Yield a failure for ill-conditioned inputs, untested defaults and always equal sizes."""
        for grader in self._graders:
            if group_name := find_ill_conditioned_group(grader.exercise, self._solution.reference):
                yield Remark(
                    FAIL,
                    f"The group `{group_name}` is unfair: round-off alone could fail a sound "
                    "method. Make its inputs better conditioned, or raise `tolerance`.",
                )
                break
        spec = self._exercise_file.spec
        exercise = self._course_grader.exercise
        if name := find_unseeded_input(spec, self._solution):
            message = f"`{name}` differs in each run. Draw it from `rng`, not from `np.random`."
            yield Remark(FAIL, message)
        for message in describe_untested_defaults(spec, exercise):
            yield Remark(FAIL, message)
        for first_size, second_size in find_always_equal_sizes(spec, exercise):
            yield Remark(
                FAIL,
                f"`{first_size}` equals `{second_size}` in every hidden case, so mixing them up "
                "goes unseen. Add a case where they differ, or use one name.",
            )

    def _verify_source_rules(self) -> Iterator[Remark]:
        """Yield a failure for each correct function whose source violates a rule or a check."""
        exercise = self._course_grader.exercise
        has_source_check = any(not check.part_indices for check in exercise.checks)
        if not exercise.rules and not has_source_check:
            return
        handler = get_exercise_handler(self._exercise_file)
        for name in self._correct_functions:
            submission = Submission("\n".join(handler.build_sample(self._files, name)), "")
            create_graph = partial(DefinitionGraph, submission, set[str]())
            if violation := AnswerSource(create_graph, exercise, "", 0).find_violation():
                feedback = _quote_feedback(describe_violation(violation))
                yield Remark(FAIL, f"The right method `{name}` breaks a rule. {feedback}.")

    def _verify_trivial_answers(self) -> Iterator[Remark]:
        """Yield a failure if all zeros or all ones pass, or if the unimplemented stub scores."""
        for message in describe_passing_trivial_answers(self._course_grader.exercise):
            yield Remark(FAIL, message)
        if self._course_grader.grade(_raise_not_implemented).score != 0:
            yield Remark(FAIL, "The untouched stub earns marks.")

    def _classify_survivor(self, mutant: Mutant) -> Remark:
        """Return a failure if `mutant`, which passes, is demonstrably incorrect; else a note."""
        prefix = f"A mutant of the reference, with {mutant.description}, earns full marks"
        if mutant.requires_square_matrix:
            return Remark(FAIL, f"{prefix}: the matrices are all square. Add other shapes.")
        other_graders = [self._practice_grader, *self._graders[1:]]
        if not all(grader.is_correct(mutant.function) for grader in other_graders):
            return Remark(FAIL, f"{prefix}, yet is wrong on other draws. Add hidden cases.")
        return Remark(NOTE, f"{prefix}. If it is wrong, add a case that shows it.")

    def _format_summary(self, mutant_count: int, survivor_count: int) -> str:
        """Return a line that counts what was graded, and the mutants that did not survive."""
        counts = [
            format_count(len(self._correct_functions), "right method"),
            format_count(len(self._solution.mistakes), "mistake"),
            format_count(len(self._graders), "seed"),
        ]
        summary = ", ".join(counts)
        if mutant_count:
            killed_count = mutant_count - survivor_count
            summary += f"; {killed_count} of {format_count(mutant_count, 'mutant')} caught"
        return summary


def _merge_remarks(remarks: list[Remark]) -> list[Remark]:
    """Return the first of `remarks` of each kind, with a count of the others of that kind."""
    merged = []
    for kind in (FAIL, NOTE):
        messages = [remark.message for remark in remarks if remark.kind == kind]
        if messages:
            others = f" ({len(messages) - 1} more like this.)" if len(messages) > 1 else ""
            merged.append(Remark(kind, messages[0] + others))
    return merged


def _quote_feedback(feedback: str) -> str:
    """Return a sentence for the instructor that quotes the student's `feedback` on one line."""
    return f"A student would read: {' '.join(feedback.split())}"


def _raise_not_implemented(*arguments: object, **keywords: object) -> None:
    """Behave like the stub in a kit, whatever the arguments."""
    raise NotImplementedError
