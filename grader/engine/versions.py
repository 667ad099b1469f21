"""Grade each upload against the version of the assignment that it was written for."""

import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from grader.engine.grading import MAX_FAILURE_REASON_LENGTH, Grader
from grader.engine.judge.questions import has_answer
from grader.engine.sandbox.pool import SandboxPool
from grader.engine.submission.files import File, Files
from grader.engine.submission.upload import (
    build_submission,
    compute_submission_digest,
    unpack_files,
)
from grader.errors import InvalidSubmissionError
from grader.model.assignment import Assignment
from grader.model.exercises import Exercise
from grader.model.results import FailureCause, GradingResult, Status, create_not_graded_result
from grader.model.versions import UNKNOWN_VERSION, AllocatedVersion, select_version
from grader.util.text import sanitize_line

_VERSION_ID = re.compile(rb"ersion ([A-Z]{1,2}-[0-9a-f]{8})\b")  # after "Version" or "version"
_MAX_BUFFERED_BYTES = 64 * 2**20


class _PendingUpload(NamedTuple):
    upload_index: int
    files: Files
    stated_versions: tuple[str, ...]


class VersionGrader:
    """Like `Grader`, but selects the version of `assignment` for each upload, if it has any."""

    def __init__(self, assignment: Assignment, pool: SandboxPool) -> None:
        self.assignment = assignment
        self._pool = pool
        version_ids = assignment.version_set.version_ids if assignment.version_set else {}
        self._labels = {version_id.encode(): label for label, version_id in version_ids.items()}
        self._graders: dict[tuple[str, tuple[str, ...]], Grader] = {}
        self._lock = threading.Lock()
        self._get_grader(assignment.version)  # raises now if `pool` cannot isolate student code

    def grade(self, files: Files, allocation: AllocatedVersion | str = "") -> GradingResult:
        """Return the result for the upload `files`, by a student who was given `allocation`."""
        if not self._labels:
            return self._get_grader(self.assignment.version).grade(files)
        if isinstance(allocation, str):
            allocation = AllocatedVersion(allocation)
        files = _cache_file_contents(files)
        stated_versions = self._find_stated_versions(files)
        label = select_version(stated_versions, allocation)
        if not label:
            return self._create_unknown_version_result(files, stated_versions)
        result = self._get_grader(label).grade(files)
        result = replace(result, version=label, stated_versions=stated_versions)
        return self._add_matching_version(files, result)

    def grade_all(
        self,
        uploads: Sequence[Files],
        jobs: int | None = None,
        allocations: Sequence[AllocatedVersion] = (),
    ) -> Iterator[tuple[int, GradingResult]]:
        """Yield the index and result of each of `uploads`, in order of completion.

        `jobs` is the number of parallel workers. `allocations` is empty or has one item per upload.
        """
        if not self._labels:
            yield from self._get_grader(self.assignment.version).grade_all(uploads, jobs)
            return
        batches: dict[str, list[_PendingUpload]] = {}  # by version label
        buffered_bytes = 0
        for index, files in enumerate(map(_cache_file_contents, uploads)):
            stated_versions = self._find_stated_versions(files)
            allocation = allocations[index] if allocations else AllocatedVersion()
            if label := select_version(stated_versions, allocation):
                batches.setdefault(label, []).append(_PendingUpload(index, files, stated_versions))
                buffered_bytes += sum(file.size for file in files.values())
            else:
                yield index, self._create_unknown_version_result(files, stated_versions)
            if buffered_bytes > _MAX_BUFFERED_BYTES or index == len(uploads) - 1:
                while batches:
                    yield from self._grade_batch(*batches.popitem(), jobs)
                buffered_bytes = 0

    def _grade_batch(
        self, label: str, batch: list[_PendingUpload], jobs: int | None
    ) -> Iterator[tuple[int, GradingResult]]:
        """Yield the upload index and result of each item of `batch`, graded as version `label`."""
        deferred = []  # grading these against other versions needs a free worker
        uploads = [upload.files for upload in batch]
        for batch_index, result in self._get_grader(label).grade_all(uploads, jobs):
            upload = batch[batch_index]
            result = replace(result, version=label, stated_versions=upload.stated_versions)
            if self._find_unexplained_failures(result):
                deferred.append((upload, result))
            else:
                yield upload.upload_index, result
        for upload, result in deferred:
            yield upload.upload_index, self._add_matching_version(upload.files, result)

    def _get_grader(self, label: str, exercise_ids: tuple[str, ...] = ()) -> Grader:
        """Return the cached grader of version `label`, limited to `exercise_ids` if any."""
        key = (label, exercise_ids)
        with self._lock:
            if key not in self._graders:
                version = self.assignment.get_version(label)
                if exercise_ids:
                    version = _restrict_to_practice_cases(version, exercise_ids)
                self._graders[key] = Grader(version, self._pool)
            return self._graders[key]

    def _find_stated_versions(self, files: Files) -> tuple[str, ...]:
        """Return the sorted labels of the version ids in `files`; UNKNOWN_VERSION for others."""
        try:
            contents, _ = unpack_files(files)
        except InvalidSubmissionError:
            return ()
        labels = {
            self._labels.get(version_id, UNKNOWN_VERSION)
            for content in contents.values()
            for version_id in _VERSION_ID.findall(content)
        }
        return tuple(sorted(labels))

    def _create_unknown_version_result(
        self, files: Files, stated_versions: tuple[str, ...]
    ) -> GradingResult:
        """Return a not-graded result for `files`, whose `stated_versions` select no version.

        If the upload is invalid anyway, that is given as the reason.
        """
        digest = ""
        try:
            contents, problems = unpack_files(files)
            if contents:
                digest = compute_submission_digest(contents)
            build_submission(contents, problems, self.assignment)
            reason = _explain_unknown_version(stated_versions)
        except InvalidSubmissionError as error:
            reason = sanitize_line(error, MAX_FAILURE_REASON_LENGTH)
        result = create_not_graded_result(self.assignment, FailureCause.SUBMISSION, reason)
        return replace(result, stated_versions=stated_versions, submission_hash=digest)

    def _find_unexplained_failures(self, result: GradingResult) -> set[str]:
        """Return the ids of the varying exercises that fail in `result` with no known mistake.

        The set is empty unless they outnumber the varying exercises that are correct.
        """
        varying_ids = self.assignment.get_version(result.version).varying_exercise_ids
        exercises = [exercise for exercise in result.exercises if exercise.id in varying_ids]
        failed_ids = {
            exercise.id
            for exercise in exercises
            if exercise.status in (Status.WRONG, Status.PARTIAL) and not exercise.mistake
        }
        correct_count = sum(exercise.status is Status.CORRECT for exercise in exercises)
        return failed_ids if len(failed_ids) > correct_count else set()

    def _add_matching_version(self, files: Files, result: GradingResult) -> GradingResult:
        """Return `result`, naming the other version that most of its failed answers fit, if any.

        The scores are unchanged: the version is only reported to staff.
        """
        failed_ids = self._find_unexplained_failures(result)
        if not failed_ids:
            return result
        best_label = ""
        best_count = len(failed_ids) // 2
        for version in self.assignment.all_versions:
            if version.version == result.version:
                continue
            correct_count = _count_matching_answers(version, result, failed_ids)
            code_ids = tuple(name for name in version.code_exercises if name in failed_ids)
            # The code is run only if it can change the outcome.
            if code_ids and correct_count + len(code_ids) > best_count:
                exercises = self._get_grader(version.version, code_ids).grade(files).exercises
                correct_count += sum(exercise.status is Status.CORRECT for exercise in exercises)
            if correct_count > best_count:
                best_label, best_count = version.version, correct_count
        return replace(result, matching_version=best_label)


def _count_matching_answers(
    version: Assignment, result: GradingResult, exercise_ids: set[str]
) -> int:
    """Return how many questions in `exercise_ids` have `version`'s key as answer in `result`."""
    results_by_id = {exercise.id: exercise for exercise in result.exercises}
    return sum(
        has_answer(question, results_by_id[name], question.key.answer)
        for name, question in version.questions.items()
        if name in exercise_ids and question.key
    )


def _restrict_to_practice_cases(version: Assignment, exercise_ids: tuple[str, ...]) -> Assignment:
    """Return `version` with only the practice cases of `exercise_ids`, and no diagnosis.

    That is enough to distinguish versions.
    """
    exercises: list[Exercise] = [
        replace(
            version.code_exercises[exercise_id],
            is_help_enabled=False,
            hidden_cases=[],
            follow_through=None,
            mistakes=[],
            probes=[],
        )
        for exercise_id in exercise_ids
    ]
    return replace(version, exercises=exercises, plot=None)


def _cache_file_contents(files: Files) -> Files:
    """Return `files` with cached contents, as each is read twice and may need a download."""
    return {name: File(file.size, cache(file.read)) for name, file in files.items()}


def _explain_unknown_version(stated_versions: tuple[str, ...]) -> str:
    """Return the message for a student whose work states only `stated_versions`."""
    if not stated_versions:
        return (
            "This work does not say which version it is. Copy the line that begins `# Version` "
            "from your kit into it."
        )
    if UNKNOWN_VERSION in stated_versions:
        return (
            "This work has a version code that is not one of this assignment's. The code was "
            "edited, or the assignment's numbers have changed since the kit was made."
        )
    labels = " and ".join(stated_versions)
    return f"This work has parts of the kits of versions {labels}. Use only your own."
