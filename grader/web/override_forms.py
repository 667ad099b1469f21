"""The forms that make overrides. `gradebook.override_validation` judges their content."""

from wtforms.validators import AnyOf, DataRequired, Length

from grader.errors import InvalidRequestError
from grader.gradebook.override_validation import encode_typed_answer
from grader.model.assignment import Assignment
from grader.model.overrides import Override, OverrideAction
from grader.services.grades.overrides import SeenState
from grader.web.forms import Form, NumberField, TextField
from grader.web.policy_forms import IntegerField

_MAX_REASON_LENGTH = 5000
_MAX_ANSWER_LENGTH = 2000
_EXERCISE_ACTIONS = (OverrideAction.SCORE, OverrideAction.COMMENT, OverrideAction.DROP)
_POINTS_ACTIONS = (OverrideAction.SCORE, OverrideAction.BONUS)
_STUDENT_ACTIONS = (*_EXERCISE_ACTIONS, OverrideAction.BONUS, OverrideAction.USE_ATTEMPT)


class OverrideForm(Form):
    exercise = TextField("Exercise")
    reason = TextField(
        "Reason",
        [DataRequired("Give a reason, which students read."), Length(max=_MAX_REASON_LENGTH)],
    )

    def get_exercise_id(self) -> str:
        """Return the chosen exercise's id. Raise InvalidRequestError if none was chosen."""
        if not self.exercise.data:
            raise InvalidRequestError("Choose one of the assignment's exercises.")
        return str(self.exercise.data)


class ClassDropForm(OverrideForm):
    def create_override(self) -> Override:
        return Override(OverrideAction.DROP, None, self.reason.data or "", self.get_exercise_id())


class ClassAcceptForm(OverrideForm):
    answer = TextField("Key", [DataRequired("Give the answer."), Length(max=_MAX_ANSWER_LENGTH)])
    version = TextField("Version")

    def create_override(self, assignment: Assignment) -> Override:
        """Return the override that accepts the typed answer to a question of `assignment`."""
        version, exercise_id = (
            assignment.get_version(self.version.data or ""),
            self.get_exercise_id(),
        )
        answer = encode_typed_answer(version, exercise_id, self.answer.data or "")
        reason = self.reason.data or ""
        return Override(OverrideAction.ACCEPT, None, reason, exercise_id, answer=answer)


class StudentOverrideForm(OverrideForm):
    action = TextField(
        "Change", [AnyOf([action.value for action in _STUDENT_ACTIONS], "Choose what to change.")]
    )
    points = NumberField("Points")
    attempt = IntegerField("Attempt")
    seen_digest = TextField()
    last_override_id = IntegerField()

    def create_override(self, user_id: int) -> Override:
        """Return the override for `user_id`. Raise InvalidRequestError if its fields disagree."""
        action = OverrideAction(self.action.data)
        if action in _POINTS_ACTIONS and self.points.data is None:
            raise InvalidRequestError("Give the points.")
        if action not in _POINTS_ACTIONS and self.points.data is not None:
            raise InvalidRequestError("This change takes no points.")
        exercise_id = (
            self.get_exercise_id() if action is OverrideAction.DROP else self.exercise.data
        )
        return Override(
            action=action,
            user_id=user_id,
            reason=self.reason.data or "",
            exercise_id=(exercise_id or "") if action in _EXERCISE_ACTIONS else "",
            points=self.points.data or 0.0,
            attempt_number=self.attempt.data or 0,
        )

    def get_seen_state(self) -> SeenState:
        return SeenState(self.seen_digest.data or "", self.last_override_id.data or 0)
