"""Turn the inputs of a compiled assignment into tasks. No task contains an expected value."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from grader.engine.harness.arguments import PackedArguments, pack_arguments, serialize_inputs
from grader.engine.harness.protocol import MAX_LOG_BYTES, Stage, Task, TaskKind
from grader.model.assignment import Assignment, Plot
from grader.model.call_spec import CallSpec
from grader.model.exercises import Case, CodeExercise, Exercise, SuiteExercise, VariableExercise
from grader.model.values import count_entries

CURVE_TASK_NAME = "curve"
# This many array entries fit in the log of one process.
MAX_GROUP_ENTRY_COUNT = 650_000
MAX_ANSWER_ENTRY_COUNT = MAX_GROUP_ENTRY_COUNT
_BYTES_PER_ENTRY = 11  # of an encoded array
_MAIN_PROCESS_ENTRY_COUNT = 0.5 * MAX_LOG_BYTES / _BYTES_PER_ENTRY
_BASE_ENTRY_LIMIT = 2000  # allowed in every reply, whatever the size of the expected value
_CURVE_TIMEOUT_SECONDS = 1.0
_RNG_CALL_COUNT = 3  # a function with RNG arguments is called this often for each case

_Call = tuple[PackedArguments, int]  # the arguments, and the entry limit for the result


class Job(NamedTuple):
    """A task, with what decides whether it needs a process of its own."""

    task: Task
    max_entry_count: int = 0  # in all its results
    data_files: dict[str, bytes] | None = None  # these replace the student's files of equal name


class Plan(NamedTuple):
    """The tasks and time limits for one submission."""

    practice_tasks: list[Task]  # all of these finish before any hidden task is sent
    hidden_tasks: list[Task]
    diagnostic_tasks: list[Task]  # run only for a function that is incorrect
    time_limits: dict[str, float]  # CPU seconds for each group, by task name
    load_seconds: float
    functions: tuple[str, ...]
    variables: tuple[str, ...]
    isolated_jobs: tuple[Job, ...] = ()  # each needs its own process, for its data or its size

    @property
    def tasks(self) -> list[Task]:
        """All tasks that can run in one namespace, which excludes those with data files."""
        large_tasks = [job.task for job in self.isolated_jobs if job.data_files is None]
        return self.practice_tasks + self.hidden_tasks + large_tasks + self.diagnostic_tasks

    @property
    def data_dependent_variables(self) -> set[str]:
        """The names of the variables that are computed from data files."""
        return {job.task.name for job in self.isolated_jobs if job.data_files}

    def restrict_to_exercise(self, name: str) -> "Plan":
        """Return a plan with only the scored tasks of the exercise `name`."""
        return self._replace(
            practice_tasks=[task for task in self.practice_tasks if task.name == name],
            hidden_tasks=[task for task in self.hidden_tasks if task.name == name],
            diagnostic_tasks=[],
            isolated_jobs=tuple(job for job in self.isolated_jobs if job.task.name == name),
        )


def build_plan(assignment: Assignment) -> Plan:
    """Return the plan for the automatically graded exercises of `assignment`."""
    exercises = [
        exercise
        for exercise in assignment.exercises
        if not (exercise.is_manual or isinstance(exercise, SuiteExercise))  # tests need no task
    ]
    tasks, isolated_jobs = _partition_jobs(exercises)
    practice_tasks = [task for task in tasks if task.stage is Stage.PRACTICE]
    if assignment.plot:
        practice_tasks.append(create_curve_task(assignment.plot))
    time_limits = {exercise.id: exercise.time_limit for exercise in exercises}
    return Plan(
        practice_tasks=practice_tasks,
        hidden_tasks=[task for task in tasks if task.stage is Stage.HIDDEN],
        diagnostic_tasks=[task for task in tasks if not task.stage.is_scored],
        time_limits={CURVE_TASK_NAME: _CURVE_TIMEOUT_SECONDS} | time_limits,
        load_seconds=assignment.load_seconds,
        functions=tuple(exercise.id for exercise in exercises if not exercise.is_variable),
        variables=tuple(exercise.id for exercise in exercises if exercise.is_variable),
        isolated_jobs=tuple(isolated_jobs),
    )


def _partition_jobs(exercises: list[Exercise]) -> tuple[list[Task], list[Job]]:
    """Return the tasks of `exercises` that fit in the main process, and the other scored jobs."""
    tasks = []
    isolated_jobs = []
    remaining_entry_count = _MAIN_PROCESS_ENTRY_COUNT
    for exercise in exercises:
        for job in create_jobs(exercise):
            if job.data_files is None and job.max_entry_count <= remaining_entry_count:
                tasks.append(job.task)
                remaining_entry_count -= job.max_entry_count
            elif job.task.stage.is_scored:
                isolated_jobs.append(job)
    return tasks, isolated_jobs


def create_jobs(exercise: Exercise) -> Iterator[Job]:
    """Yield every job of `exercise`. A question has one, which reads its variable."""
    if isinstance(exercise, VariableExercise):
        yield from _create_variable_jobs(exercise)
    elif isinstance(exercise, CodeExercise):
        yield from create_call_jobs(exercise)
    else:
        yield Job(Task(Stage.PRACTICE, TaskKind.VARIABLE, exercise.id))


def create_call_jobs(exercise: CodeExercise) -> Iterator[Job]:
    """Yield a job for each group of `exercise`'s cases, then for its probes and its helper."""
    for stage, group_index, cases in group_cases(exercise):
        task = Task(stage, TaskKind.CALLS, exercise.id, group_index=group_index)
        calls = [_pack_call(exercise, case) for case in cases]
        yield _create_call_job(task, exercise.call_spec, calls)
    if exercise.probes:
        first_case = exercise.practice_cases[0]
        cases = [replace(first_case, arguments=probe.arguments) for probe in exercise.probes]
        calls = [_pack_call(exercise, case) for case in cases]
        task = Task(Stage.PROBES, TaskKind.CALLS, exercise.id)
        yield _create_call_job(task, exercise.call_spec, calls)
    if follow_through := exercise.follow_through:
        # The helper is called on the inputs that this exercise would pass to it.
        calls = []
        for case, helper_value in zip(exercise.cases, follow_through.helper_values, strict=True):
            values = exercise.get_named_values(case)
            arguments = pack_arguments({name: values[name] for name in follow_through.arguments})
            calls.append((arguments, compute_entry_limit(helper_value)))
        task = Task(Stage.HELPER, TaskKind.CALLS, follow_through.helper, dependent_name=exercise.id)
        yield _create_call_job(task, CallSpec(follow_through.arguments), calls)


def _create_variable_jobs(exercise: VariableExercise) -> Iterator[Job]:
    """Yield a job for each case of `exercise`. The first uses the student's own data files."""
    for stage, group_index, cases in group_cases(exercise):
        for case in cases:
            entry_limit = compute_entry_limit(case.reference_values)
            inputs = b"%d" % entry_limit
            task = Task(stage, TaskKind.VARIABLE, exercise.id, inputs, group_index=group_index)
            data_files = None if case is exercise.practice_cases[0] else case.files
            yield Job(task, entry_limit, data_files)


def group_cases(exercise: CodeExercise) -> Iterator[tuple[Stage, int, list[Case]]]:
    """Yield the stage, group index and cases of each task, in the order of `exercise.cases`."""
    stages = {Stage.PRACTICE: exercise.practice_cases, Stage.HIDDEN: exercise.hidden_cases}
    for stage, cases in stages.items():
        for group_index, group in groupby(cases, lambda case: case.group_index):
            yield stage, group_index, list(group)


def create_curve_task(plot: Plot) -> Task:
    """Return the task that evaluates the first of `plot`'s curves that a student can compute."""
    curves = []
    for expression in plot.curves:
        names = [name for name in re.findall(r"\w+", expression) if name in plot.function_names]
        curves.append((expression.strip(), names))
    inputs = serialize_inputs(curves, pack_arguments(plot.values))
    return Task(Stage.PRACTICE, TaskKind.CURVE, CURVE_TASK_NAME, inputs)


def pack_case_arguments(exercise: CodeExercise, case: Case) -> PackedArguments:
    """Return the arguments that `case` does not omit, packed by `exercise`'s parameter names."""
    arguments = zip(exercise.parameters, case.arguments, strict=True)
    return pack_arguments(
        {name: value for name, value in arguments if name not in case.omitted_parameters}
    )


def compute_entry_limit(expected: Any) -> int:
    """Return how many entries a result may have if the correct value is `expected`.

    The limit leaves a margin, so that a result that is somewhat too large can be diagnosed.
    """
    entry_count = count_entries(expected)
    return _BASE_ENTRY_LIMIT + min(4 * entry_count, entry_count + 5000)


def _pack_call(exercise: CodeExercise, case: Case) -> _Call:
    return pack_case_arguments(exercise, case), compute_entry_limit(case.reference_values)


def _create_call_job(task: Task, spec: CallSpec, calls: list[_Call]) -> Job:
    """Return a job that runs `task` with `spec` and `calls` as its inputs."""
    max_entry_count = sum(entry_limit - _BASE_ENTRY_LIMIT for _, entry_limit in calls)
    if spec.rng_arguments:
        max_entry_count *= _RNG_CALL_COUNT
    return Job(task._replace(inputs=serialize_inputs(tuple(spec), calls)), max_entry_count)
