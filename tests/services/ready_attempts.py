"""Add graded attempts to the small course without starting a sandbox."""

from grader.model.attempts import SubmissionSource
from grader.model.grades import ChangeCause
from grader.model.lms import Lms
from grader.model.results import ExerciseResult, GradingResult, Status
from grader.services.grades.results import record_results
from grader.storage.schema.submissions import SubmissionRow
from tests.support import LAB


def add_attempt(offering, user_id, wrong_ids=()):
    """Give `user_id` a new attempt in which the exercises `wrong_ids` earn nothing."""
    with offering.begin_write() as transaction:
        assignment, session = transaction.get_assignment(LAB), transaction.session
        rank = session.query(SubmissionRow).count() + 1
        row = SubmissionRow(
            assignment_id=assignment.id,
            user_id=user_id,
            source=SubmissionSource.UPLOAD,
            lms=Lms.DIRECTORY,
            digest=f"digest-{rank}",
            rank=rank,
            submitted_at=transaction.now,
        )
        session.add(row)
        session.flush()
        exercises = tuple(
            ExerciseResult.from_exercise(exercise, Status.WRONG, 0.0, "Wrong.")
            if exercise.id in wrong_ids
            else ExerciseResult.create_correct(exercise)
            for exercise in assignment.compiled.exercises
        )
        result = GradingResult(exercises, assignment.compiled.fingerprint, file="lab.py")
        record_results(transaction, assignment, [(row.id, result)], ChangeCause.SUBMISSION)
