"""Add late work, timed exams, practice, the course gradebook, LTI rosters and the end of a term."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "past_lti_context",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("term_name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_past_lti_context"),
    )
    op.create_table(
        "term_end",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("ended_at", sa.Double(), nullable=False),
        sa.Column("shift_days", sa.Integer(), nullable=False),
        sa.Column("next_seed", sa.Text(), nullable=True),
        sa.CheckConstraint("id = 1", name="ck_term_end_single_row"),
        sa.PrimaryKeyConstraint("id", name="pk_term_end"),
    )
    op.create_table(
        "accommodation",
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("time_factor", sa.Double(), nullable=False),
        sa.Column("extra_days", sa.Integer(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_accommodation_user_id"),
        sa.PrimaryKeyConstraint("user_id", name="pk_accommodation"),
    )
    op.create_table(
        "gradebook_weight",
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("weight", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_gradebook_weight_assignment_id"
        ),
        sa.PrimaryKeyConstraint("assignment_id", name="pk_gradebook_weight"),
    )
    op.create_table(
        "practice_problem",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("bank_id", sa.Text(), nullable=False),
        sa.Column("exercise_id", sa.Text(), nullable=False),
        sa.Column("seed", sa.Text(), nullable=False),
        sa.Column("prompt_digest", sa.Text(), nullable=False),
        sa.Column("key_digest", sa.Text(), nullable=False),
        sa.Column("outcomes", sa.JSON(), nullable=False),
        sa.Column("is_counted", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("answered_at", sa.Double(), nullable=True),
        sa.Column("is_correct", sa.Boolean(), nullable=False),
        sa.Column("values", sa.JSON(), nullable=False),
        sa.Column("feedback", sa.Text(), nullable=False),
        sa.Column("mistake", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_practice_problem_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_practice_problem"),
    )
    op.create_index("ix_practice_problem_user_id", "practice_problem", ["user_id"], unique=False)
    op.create_table(
        "regrade_deadline",
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("closes_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_regrade_deadline_assignment_id"
        ),
        sa.PrimaryKeyConstraint("assignment_id", name="pk_regrade_deadline"),
    )
    op.create_table(
        "regrade_request",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("exercise_id", sa.Text(), nullable=False),
        sa.Column("submission_digest", sa.Text(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("max_score", sa.Double(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("response", sa.Text(), nullable=False),
        sa.Column("new_score", sa.Double(), nullable=True),
        sa.Column("responded_by", sa.Text(), nullable=False),
        sa.Column("responded_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_regrade_request_assignment_id"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_regrade_request_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_regrade_request"),
    )
    op.create_index(
        "ix_regrade_request_user_id_assignment_id",
        "regrade_request",
        ["user_id", "assignment_id"],
        unique=False,
    )
    op.create_table(
        "student_schedule",
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("opens_at", sa.Double(), nullable=True),
        sa.Column("due_at", sa.Double(), nullable=True),
        sa.Column("closes_at", sa.Double(), nullable=True),
        sa.Column("started_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_student_schedule_assignment_id"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_student_schedule_user_id"),
        sa.PrimaryKeyConstraint("assignment_id", "user_id", name="pk_student_schedule"),
    )
    op.add_column(
        "exercise_result", sa.Column("staff_note", sa.Text(), server_default="", nullable=False)
    )
    op.add_column("grade", sa.Column("is_late", sa.Boolean(), nullable=True))
    op.add_column(
        "grade", sa.Column("late_penalty", sa.Double(), server_default="0", nullable=False)
    )
    op.add_column(
        "line_item",
        sa.Column("uses_dates", sa.Boolean(), server_default=sa.text("0"), nullable=False),
    )
    op.add_column("line_item", sa.Column("opens_at", sa.Double(), nullable=True))
    op.add_column("line_item", sa.Column("due_at", sa.Double(), nullable=True))
    op.add_column("line_item", sa.Column("closes_at", sa.Double(), nullable=True))
    op.add_column("lti_context", sa.Column("admitted_at", sa.Double(), nullable=True))
    op.add_column(
        "lti_context", sa.Column("roster_url", sa.Text(), server_default="", nullable=False)
    )
    op.add_column("lti_context", sa.Column("refresh_at", sa.Double(), nullable=True))
    op.add_column("lti_context", sa.Column("refreshed_at", sa.Double(), nullable=True))
    op.add_column(
        "lti_context", sa.Column("refresh_error", sa.Text(), server_default="", nullable=False)
    )
    op.add_column(
        "lti_membership",
        sa.Column("was_listed", sa.Boolean(), server_default=sa.text("0"), nullable=False),
    )
    op.add_column(
        "lti_membership",
        sa.Column("is_absent", sa.Boolean(), server_default=sa.text("0"), nullable=False),
    )
    op.add_column(
        "lti_membership",
        sa.Column("has_departed", sa.Boolean(), server_default=sa.text("0"), nullable=False),
    )
    op.add_column("submission_policy", sa.Column("due_at", sa.Double(), nullable=True))
    op.add_column(
        "submission_policy",
        sa.Column("late_percentages", sa.JSON(none_as_null=True), nullable=True),
    )
    op.add_column("submission_policy", sa.Column("late_period_hours", sa.Integer(), nullable=True))
    op.add_column("submission_policy", sa.Column("time_limit_minutes", sa.Double(), nullable=True))
    op.add_column(
        "submission_policy",
        sa.Column("extra_minutes", sa.Integer(), server_default="0", nullable=False),
    )
    op.add_column("submission_policy", sa.Column("allow_runs", sa.Boolean(), nullable=True))
    op.add_column(
        "submission_policy", sa.Column("release_per_student", sa.Boolean(), nullable=True)
    )
    op.add_column("submission_policy", sa.Column("last_closes_at", sa.Double(), nullable=True))
