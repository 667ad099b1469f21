"""A course with one exam of two written answers, and ready-made results for it."""

from grader.gradebook.grades import compute_grade
from grader.gradebook.manual_grades import compute_answer_key
from grader.model.attempts import SubmissionSource
from grader.model.grades import ChangeCause
from grader.model.lms import Lms
from grader.model.results import ExerciseResult, GradingResult, Status
from grader.services.grades.records import load_record
from grader.services.grades.results import record_results
from grader.storage.schema.submissions import SubmissionRow

SLUG = "exam"
ESSAY = "essay"
VARYING_ESSAY = "varying_essay"
SPECS = {
    "course.yaml": "format: 1\ntitle: Essays\nseed: 1234567890123\noutcomes: {LO1: Explains.}\n",
    f"{SLUG}/assignment.yaml": "title: The exam\nversions: 2\nhelp: false\n",
    f"{SLUG}/{ESSAY}.yaml": """\
title: Why it fits
tags: {outcomes: [LO1]}
points: 4
statement: Explain why $A^T r = 0$.
rubric:
  gradient: {points: 1, text: Finds the gradient.}
  zero: {points: 2, text: Says that it is zero.}
  overreach: {points: -0.5, text: Concludes that r = 0.}
  clear: {points: 1, text: Is clear.}
""",
    f"{SLUG}/{VARYING_ESSAY}.yaml": """\
title: Why it diverges
tags: {outcomes: [LO1]}
points: 2
vary: {rate: [3, 5]}
statement: Why does a rate of <<rate>> diverge?
rubric:
  factor: {points: 2, text: Uses the rate <<rate>>.}
""",
}


def create_essay_course(root):
    """Write the course into `root`, and return `root`."""
    (root / "exercises" / SLUG).mkdir(parents=True)
    for name, text in SPECS.items():
        (root / "exercises" / name).write_text(text)
    return root


def submit_essay(transaction, user_id, text, label="A"):
    """Store an attempt of `user_id` that answers both exercises with `text`. Return ESSAY's key."""
    assignment = transaction.get_assignment(SLUG)
    version = assignment.compiled.get_version(label)
    exercises = tuple(
        ExerciseResult.from_exercise(exercise, Status.AWAITING_MANUAL_GRADE, None, "", text=text)
        for exercise in version.exercises
    )
    submission = SubmissionRow(
        assignment_id=assignment.id,
        user_id=user_id,
        source=SubmissionSource.IMPORT,
        lms=Lms.DIRECTORY,
        digest=text,
        rank=1,
    )
    transaction.session.add(submission)
    transaction.session.flush()
    result = GradingResult(exercises, version.fingerprint, version=label)
    record_results(transaction, assignment, [(submission.id, result)], ChangeCause.SUBMISSION)
    return compute_answer_key(version, ESSAY, text)


def compute_essay_result(offering, user_id):
    """Return the result of ESSAY in the current grade of `user_id`."""
    with offering.begin_read() as transaction:
        assignment = transaction.get_assignment(SLUG)
        grade = compute_grade(assignment.compiled, load_record(transaction, assignment, user_id))
    return next(exercise for exercise in grade.result.exercises if exercise.id == ESSAY)
