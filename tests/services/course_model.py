"""A model of one assignment's grades, for the stateful test. It imports nothing from `grader`."""

from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

# The exercises of tests/vectors_course.
POINTS = {"double": 4, "total": 4, "q_rank": 2}
OUTCOMES = {"double": "LO1", "total": "LO1", "q_rank": "LO2"}
WITHHELD_ID = "q_rank"
MAX_PENDING_COUNT = 3


class Result(NamedTuple):
    fractions: dict[str, float] | None  # by exercise id; None if the upload is unreadable
    points: dict[str, float]  # of the revision that graded it


@dataclass
class Submission:
    id: int
    content: bytes
    fractions: dict[str, float] | None  # what grading it will give
    result: Result | None = None  # None while it is queued


@dataclass
class Override:
    action: str  # its key in overrides.yaml
    exercise_id: str = ""
    points: float = 0.0
    submission: Submission | None = None  # that it chooses, or that counted when it was made
    id: int = 0

    @property
    def target(self):
        return self.action, self.exercise_id


@dataclass
class Student:
    id: int
    sis_ids: set[str]
    sections: set[str]  # empty once the student is removed
    lms_user_id: int
    former_sections: set[str] = field(default_factory=set)
    submissions: list[Submission] = field(default_factory=list)
    overrides: list[Override] = field(default_factory=list)
    extension_closes_at: float | None = None
    extra_attempts: int = 0

    @property
    def attempts(self):
        return [item for item in self.submissions if item.result]

    @property
    def has_grade(self):
        return bool(self.attempts or self.overrides)

    @property
    def is_excluded(self):
        return any(item.action == "remove" for item in self.overrides)

    @property
    def is_reported(self):
        return bool(self.sections) and self.has_grade and not self.is_excluded

    def remove(self):
        self.former_sections, self.sections = self.sections or self.former_sections, set()

    def restore(self):
        self.sections = self.sections or self.former_sections


class Grade(NamedTuple):
    score: float | None
    max_score: float
    exercise_scores: dict[str, float | None]
    outcome_scores: dict[str, float]


@dataclass
class CourseModel:
    points: dict[str, float] = field(default_factory=POINTS.copy)
    students: dict[int, Student] = field(default_factory=dict)  # by user id; none that was merged
    class_overrides: list[Override] = field(default_factory=list)
    closing_times: dict[str | None, float | None] = field(default_factory=dict)  # by section
    max_attempts: int | None = None
    counts_best: bool = False

    def find_student(self, sis_id):
        return next((item for item in self.students.values() if sis_id in item.sis_ids), None)

    def get_class_closing_time(self, student):
        """Return when the last section of `student` closes, or infinity if one never does."""
        course_time = self.closing_times.get(None) or inf
        times = (self.closing_times.get(name) or course_time for name in student.sections)
        return max(times, default=course_time)

    def is_closed(self, student, now):
        return max(self.get_class_closing_time(student), student.extension_closes_at or 0) <= now

    def accepts_upload(self, student, now):
        pending_count = len(student.submissions) - len(student.attempts)
        used_count = pending_count + sum(bool(item.result.fractions) for item in student.attempts)
        return (
            bool(student.sections)
            and not self.is_closed(student, now)
            and pending_count < MAX_PENDING_COUNT
            and used_count < (self.max_attempts or inf) + student.extra_attempts
        )

    def accepts_override(self, student, override):
        """Return whether `override` is valid for `student`, or for the class if that is None."""
        if student and not student.sections:
            return False
        own_overrides = student.overrides if student else []
        dropped_ids = _get_dropped_ids(self.class_overrides + own_overrides)
        if override.action == "drop":
            affected = [student] if student else self.students.values()
            return override.exercise_id not in dropped_ids and all(
                POINTS.keys() - dropped_ids - _get_dropped_ids([override, *item.overrides])
                for item in affected
            )
        targets = {item.target for item in (*own_overrides, override)}
        exclusive_targets = {("score", ""), ("bonus", "")}
        if override.target in exclusive_targets and targets >= exclusive_targets:
            return False
        if override.action == "score":
            limit = self.points.get(override.exercise_id) or _add_up(self.points, dropped_ids)
            return override.points <= limit
        return True

    def add_override(self, student, override):
        if student is None:
            self.class_overrides.append(override)
            return
        if override.action == "score":
            overrides = self.class_overrides + student.overrides
            override.submission = self._select_attempt(student, overrides, POINTS.keys())
        if override.action in ("score", "use_attempt"):
            student.overrides = [old for old in student.overrides if old.target != override.target]
        student.overrides.append(override)

    def accepts_merge(self, source, target):
        overrides = self.class_overrides + source.overrides + target.overrides
        has_points_left = bool(POINTS.keys() - _get_dropped_ids(overrides))
        return has_points_left and source.is_excluded == target.is_excluded

    def merge_students(self, source, target):
        """Give `target` all that `source` has. Of two overrides that clash, the later one stays."""
        del self.students[source.id]
        target.sis_ids |= source.sis_ids
        target.sections = target.sections | source.sections
        target.lms_user_id = max(source.lms_user_id, target.lms_user_id)
        target.submissions = sorted(source.submissions + target.submissions, key=lambda s: s.id)
        target.overrides = [
            item
            for own, other in ((source, target), (target, source))
            for item in own.overrides
            if item.action == "bonus"
            or not any(new.target == item.target and new.id > item.id for new in other.overrides)
        ]
        closing_times = source.extension_closes_at, target.extension_closes_at
        target.extension_closes_at = max(filter(None, closing_times), default=None)
        target.extra_attempts = max(source.extra_attempts, target.extra_attempts)

    def get_bonus(self, student):
        overrides = self.class_overrides + student.overrides
        return sum(item.points for item in overrides if item.action == "bonus")

    def compute_grade(self, student, is_closed=True):
        """Return the grade of `student`. Unless `is_closed`, it is the part that they may see."""
        overrides, exercise_ids = self.class_overrides + student.overrides, set(POINTS)
        if not is_closed:
            exercise_ids.remove(WITHHELD_ID)
            overrides = [item for item in overrides if item.target != ("score", "")]
            overrides = [item for item in overrides if item.exercise_id != WITHHELD_ID]
        attempt = self._select_attempt(student, overrides, exercise_ids)
        points = attempt.result.points if attempt and attempt.result.fractions else self.points
        has_points = any(
            item.action in ("score", "bonus") and item in overrides for item in student.overrides
        )
        scores = {}
        for key in exercise_ids:
            fraction = _get_fraction(attempt, key) if attempt or has_points else None
            scores[key] = None if fraction is None else fraction * points[key]
        dropped_ids = _get_dropped_ids(overrides) | (POINTS.keys() - exercise_ids)
        total = None
        for item in (item for item in overrides if item.action == "score"):
            key = item.exercise_id
            if not key:
                total = item.points
            elif _get_fraction(item.submission, key) == _get_fraction(attempt, key):
                scores[key] = min(item.points, points[key])
        if total is not None:
            max_score = _add_up(self.points, dropped_ids)
            return Grade(min(total, max_score), max_score, scores, {})
        counted = {key: score for key, score in scores.items() if key not in dropped_ids}
        max_score = _add_up(points, dropped_ids)
        if None in counted.values():
            return Grade(None, max_score, scores, {})
        outcome_scores = {}
        for key, score in counted.items():
            outcome_scores[OUTCOMES[key]] = outcome_scores.get(OUTCOMES[key], 0) + score
        score = sum(counted.values()) + self.get_bonus(student)
        return Grade(score, max_score, scores, outcome_scores)

    def compute_lms_score(self, student, now):
        """Return the points and maximum that an LMS is due for `student`, or None."""
        is_closed = self.is_closed(student, now)
        grade = self.compute_grade(student, is_closed)
        if not student.is_reported or grade.score is None or not grade.max_score:
            return None
        is_dropped = WITHHELD_ID in _get_dropped_ids(self.class_overrides + student.overrides)
        withheld_points = 0 if is_closed or is_dropped else self.points[WITHHELD_ID]
        return grade.score, grade.max_score + withheld_points

    def _select_attempt(self, student, overrides, exercise_ids):
        """Return the attempt of `student` that counts, judged by `exercise_ids`, or None."""
        chosen = [item.submission for item in overrides if item.action == "use_attempt"]
        counted_ids = exercise_ids - _get_dropped_ids(overrides)

        def get_priority(attempt):
            fractions, points = attempt.result
            fraction = 0
            if fractions and counted_ids and self.counts_best:
                score = sum(fractions[key] * points[key] for key in counted_ids)
                fraction = score / sum(points[key] for key in counted_ids)
            return attempt in chosen, bool(fractions), fraction, attempt.id

        return max(student.attempts, key=get_priority, default=None)


def _get_fraction(attempt, exercise_id):
    """Return what `attempt` earns of `exercise_id`: 0 with no attempt, None if it is unreadable."""
    if attempt is None:
        return 0
    return attempt.result.fractions and attempt.result.fractions[exercise_id]


def _get_dropped_ids(overrides):
    return {item.exercise_id for item in overrides if item.action == "drop"}


def _add_up(points, dropped_ids):
    return sum(value for key, value in points.items() if key not in dropped_ids)
