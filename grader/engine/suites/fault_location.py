"""Find the line at fault in a function that fails its tests, from the reference's recorded calls.

The location only adds to the feedback. Such an exercise's score comes from its tests alone.
"""

from collections.abc import Mapping
from dataclasses import replace

from grader.engine.assessor import Assessor
from grader.engine.execution import ProcessFactory, run_submission
from grader.engine.harness.protocol import LoadMode, Program
from grader.engine.plan import Plan, build_plan
from grader.engine.repair.locator import FaultLocator
from grader.engine.suites.call_exercises import create_recorded_exercise
from grader.engine.suites.execution import ReferenceRun
from grader.model.assignment import Assignment
from grader.model.exercises import SuiteExercise
from grader.model.results import ExerciseResult
from grader.model.submission import Submission


class _FunctionLocator:
    """Grades one function on the cases of the only exercise in `assignment`."""

    def __init__(self, assignment: Assignment) -> None:
        self._plan: Plan = build_plan(assignment)
        self._assessor = Assessor(assignment)
        self._locator = FaultLocator(self._assessor, self._plan)

    def locate_fault(
        self, submission: Submission, program: Program, start_process: ProcessFactory
    ) -> ExerciseResult:
        """Return the function's result in `submission`, whose `repair` is set if one is found."""
        assessor, plan = self._assessor, self._plan
        program = program._replace(
            functions=plan.functions, variables=(), load_mode=LoadMode.REQUIRED
        )
        log = run_submission(start_process, plan, program, submission.files, assessor.is_correct)
        context = assessor.create_context(submission, log)
        result = assessor.build_result(context)
        return self._locator.locate_faults(result, context, program, start_process).exercises[0]


class SuiteFaultLocator:
    """Locates faults in answers to `assignment`, whose references ran as in `references`."""

    def __init__(self, assignment: Assignment, references: Mapping[str, ReferenceRun]) -> None:
        self._locators: dict[str, dict[str, _FunctionLocator]] = {}  # by exercise id and function
        for exercise in assignment.exercises:
            if isinstance(exercise, SuiteExercise) and exercise.suite.is_help_enabled:
                profile = references[exercise.suite.source_name].profile
                self._locators[exercise.id] = {
                    name: _FunctionLocator(replace(assignment, exercises=[recorded], plot=None))
                    for name in exercise.suite.functions
                    if (recorded := create_recorded_exercise(exercise, name, profile))
                }

    def add_fault_location(
        self,
        result: ExerciseResult,
        submission: Submission,
        program: Program,
        start_process: ProcessFactory,
    ) -> ExerciseResult:
        """Return `result` with the line at which one small edit repairs a function, if any does."""
        for name, locator in self._locators.get(result.id, {}).items():
            located = locator.locate_fault(submission, program, start_process)
            if located.repair and located.line and located.code:
                source_line = dict(located.code.lines)[located.code.fault_line].strip()
                feedback = (
                    f"Look at this line of `{name}`: a small change there makes it give the "
                    f"expected values.\n    {source_line}\n{result.feedback}"
                )
                return replace(
                    result,
                    feedback=feedback,
                    code=located.code,
                    line=located.line,
                    repair=located.repair,
                )
        return result
