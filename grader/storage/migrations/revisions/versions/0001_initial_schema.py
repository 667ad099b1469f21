"""Create the first relational schema. Alembic generated this from `grader.storage.schema`."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "assignment",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("slug", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("mastery_threshold", sa.Double(), nullable=False),
        sa.Column("output_directory", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_assignment"),
        sa.UniqueConstraint("slug", name="uq_assignment_slug"),
    )
    op.create_table(
        "blob",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("sha256", name="pk_blob"),
    )
    op.create_table(
        "course",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("directory", sa.Text(), nullable=False),
        sa.Column("seed_digest", sa.Text(), nullable=False),
        sa.Column("time_zone", sa.Text(), nullable=False),
        sa.CheckConstraint("id = 1", name="ck_course_single_row"),
        sa.PrimaryKeyConstraint("id", name="pk_course"),
    )
    op.create_table(
        "lti_platform",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("issuer", sa.Text(), nullable=False),
        sa.Column("client_id", sa.Text(), nullable=False),
        sa.Column("login_url", sa.Text(), nullable=False),
        sa.Column("token_url", sa.Text(), nullable=False),
        sa.Column("keys_url", sa.Text(), nullable=False),
        sa.Column("deployment_ids", sa.Text(), nullable=False),
        sa.Column("audience", sa.Text(), nullable=False),
        sa.Column("removed_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_lti_platform"),
        sa.UniqueConstraint("issuer", "client_id", name="uq_lti_platform_issuer_client_id"),
    )
    op.create_table(
        "lti_tool",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("signing_key", sa.Text(), nullable=True),
        sa.Column("invitation_token", sa.Text(), nullable=True),
        sa.Column("invitation_expires_at", sa.Double(), nullable=True),
        sa.CheckConstraint("id = 1", name="ck_lti_tool_single_row"),
        sa.PrimaryKeyConstraint("id", name="pk_lti_tool"),
    )
    op.create_table(
        "section",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_section"),
        sa.UniqueConstraint("name", name="uq_section_name"),
    )
    op.create_table(
        "service_secret",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("secret_key", sa.Text(), nullable=False),
        sa.CheckConstraint("id = 1", name="ck_service_secret_single_row"),
        sa.PrimaryKeyConstraint("id", name="pk_service_secret"),
    )
    op.create_table(
        "used_nonce",
        sa.Column("nonce", sa.Text(), nullable=False),
        sa.Column("used_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("nonce", name="pk_used_nonce"),
    )
    op.create_index("ix_used_nonce_used_at", "used_nonce", ["used_at"], unique=False)
    op.create_table(
        "user",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("display_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("sis_id", sa.Text(), nullable=False),
        sa.Column("login", sa.Text(), nullable=False),
        sa.Column("email", sa.Text(), nullable=False),
        sa.Column("is_listed", sa.Boolean(), nullable=False),
        sa.Column("is_test_student", sa.Boolean(), nullable=False),
        sa.Column("link_token", sa.Text(), nullable=True),
        sa.Column("merged_into_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["merged_into_id"], ["user.id"], name="fk_user_merged_into_id"),
        sa.PrimaryKeyConstraint("id", name="pk_user"),
        sa.UniqueConstraint("display_id", name="uq_user_display_id"),
        sa.UniqueConstraint("link_token", name="uq_user_link_token"),
    )
    op.create_table(
        "assignment_revision",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("grader_version", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_assignment_revision_assignment_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_assignment_revision"),
    )
    op.create_index(
        "ix_assignment_revision_assignment_id",
        "assignment_revision",
        ["assignment_id"],
        unique=False,
    )
    op.create_table(
        "blob_segment",
        sa.Column("blob_sha256", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("segment_sha256", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["blob_sha256"], ["blob.sha256"], name="fk_blob_segment_blob_sha256"
        ),
        sa.ForeignKeyConstraint(
            ["segment_sha256"], ["blob.sha256"], name="fk_blob_segment_segment_sha256"
        ),
        sa.PrimaryKeyConstraint("blob_sha256", "position", name="pk_blob_segment"),
    )
    op.create_table(
        "distinct_users",
        sa.Column("first_user_id", sa.Integer(), nullable=False),
        sa.Column("second_user_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["first_user_id"], ["user.id"], name="fk_distinct_users_first_user_id"
        ),
        sa.ForeignKeyConstraint(
            ["second_user_id"], ["user.id"], name="fk_distinct_users_second_user_id"
        ),
        sa.PrimaryKeyConstraint("first_user_id", "second_user_id", name="pk_distinct_users"),
    )
    op.create_table(
        "draft",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("edited_at", sa.Double(), nullable=True),
        sa.Column("due_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_draft_assignment_id"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_draft_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_draft"),
        sa.UniqueConstraint("assignment_id", "user_id", name="uq_draft_assignment_id_user_id"),
    )
    op.create_index("ix_draft_due_at", "draft", ["due_at"], unique=False)
    op.create_table(
        "enrollment",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("section_id", sa.Integer(), nullable=True),
        sa.Column("role", sa.String(10), nullable=False),
        sa.Column("removed_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["section_id"], ["section.id"], name="fk_enrollment_section_id"),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_enrollment_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_enrollment"),
        sa.UniqueConstraint(
            "user_id", "role", "section_id", name="uq_enrollment_user_id_role_section_id"
        ),
    )
    op.create_index("ix_enrollment_section_id", "enrollment", ["section_id"], unique=False)
    op.create_table(
        "exercise_grade",
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("exercise_id", sa.Text(), nullable=False),
        sa.Column("status", sa.String(10), nullable=False),
        sa.Column("score", sa.Double(), nullable=True),
        sa.Column("max_score", sa.Double(), nullable=False),
        sa.Column("answer_key", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_exercise_grade_assignment_id"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_exercise_grade_user_id"),
        sa.PrimaryKeyConstraint(
            "assignment_id", "user_id", "exercise_id", name="pk_exercise_grade"
        ),
    )
    op.create_index(
        "ix_exercise_grade_answer",
        "exercise_grade",
        ["assignment_id", "exercise_id", "answer_key"],
        unique=False,
        sqlite_where=sa.text("answer_key IS NOT NULL"),
    )
    op.create_index(
        "ix_exercise_grade_answer_status",
        "exercise_grade",
        ["assignment_id", "exercise_id", "status", "answer_key"],
        unique=False,
        sqlite_where=sa.text("answer_key IS NOT NULL"),
    )
    op.create_table(
        "external_identity",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=True),
        sa.Column("namespace", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("sis_id", sa.Text(), nullable=False),
        sa.Column("login", sa.Text(), nullable=False),
        sa.Column("email", sa.Text(), nullable=False),
        sa.Column("group_name", sa.Text(), nullable=False),
        sa.Column("anonymous_name", sa.Text(), nullable=False),
        sa.Column("is_trusted", sa.Boolean(), nullable=False),
        sa.Column("import_numbers", sa.JSON(), server_default="[]", nullable=False),
        sa.Column("match_notice", sa.Text(), server_default="", nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_external_identity_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_external_identity"),
        sa.UniqueConstraint("namespace", "value", name="uq_external_identity_namespace_value"),
    )
    op.create_index("ix_external_identity_user_id", "external_identity", ["user_id"], unique=False)
    op.create_table(
        "form_receipt",
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("request_digest", sa.Text(), nullable=False),
        sa.Column("location", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_form_receipt_user_id"),
        sa.PrimaryKeyConstraint("user_id", "request_digest", name="pk_form_receipt"),
    )
    op.create_index("ix_form_receipt_created_at", "form_receipt", ["created_at"], unique=False)
    op.create_table(
        "grade_change",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("old_status", sa.String(10), nullable=True),
        sa.Column("old_score", sa.Double(), nullable=True),
        sa.Column("old_max_score", sa.Double(), nullable=True),
        sa.Column("new_status", sa.String(10), nullable=True),
        sa.Column("new_score", sa.Double(), nullable=True),
        sa.Column("new_max_score", sa.Double(), nullable=True),
        sa.Column("exercise_changes", sa.Text(), nullable=False),
        sa.Column("cause", sa.String(12), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_grade_change_assignment_id"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_grade_change_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_grade_change"),
    )
    op.create_index(
        "ix_grade_change_assignment_id_user_id",
        "grade_change",
        ["assignment_id", "user_id"],
        unique=False,
    )
    op.create_table(
        "grade_invalidation",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("cause", sa.String(12), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_grade_invalidation_assignment_id"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_grade_invalidation_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_grade_invalidation"),
    )
    op.create_index(
        "ix_grade_invalidation_assignment_id_user_id",
        "grade_invalidation",
        ["assignment_id", "user_id"],
        unique=False,
    )
    op.create_table(
        "gradebook_export",
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("file_name", sa.Text(), nullable=False),
        sa.Column("header", sa.JSON(), nullable=False),
        sa.Column("separator", sa.Text(), nullable=False),
        sa.Column("needs_bom", sa.Boolean(), nullable=False),
        sa.Column("titles", sa.JSON(), nullable=False),
        sa.Column("column", sa.Text(), nullable=True),
        sa.Column("imported_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_gradebook_export_assignment_id"
        ),
        sa.PrimaryKeyConstraint("assignment_id", name="pk_gradebook_export"),
    )
    op.create_table(
        "gradebook_export_line",
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=True),
        sa.Column("cells", sa.JSON(), nullable=False),
        sa.Column("unchanged_fraction", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_gradebook_export_line_assignment_id"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_gradebook_export_line_user_id"),
        sa.PrimaryKeyConstraint("assignment_id", "position", name="pk_gradebook_export_line"),
    )
    op.create_table(
        "gradebook_summary",
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("last_change_id", sa.Integer(), nullable=False),
        sa.Column("was_open", sa.Boolean(), nullable=False),
        sa.Column("row_count", sa.Integer(), nullable=False),
        sa.Column("uploads", sa.JSON(), nullable=False),
        sa.Column("omissions", sa.JSON(), nullable=False),
        sa.Column("notices", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_gradebook_summary_assignment_id"
        ),
        sa.PrimaryKeyConstraint("assignment_id", name="pk_gradebook_summary"),
    )
    op.create_table(
        "grading_lease",
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("holder_name", sa.Text(), server_default="", nullable=False),
        sa.Column("answer_key", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_grading_lease_assignment_id"
        ),
        sa.PrimaryKeyConstraint("assignment_id", "holder", name="pk_grading_lease"),
    )
    op.create_table(
        "lti_context",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("platform_id", sa.Integer(), nullable=False),
        sa.Column("section_id", sa.Integer(), nullable=True),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("requested_by", sa.Text(), nullable=False),
        sa.Column("is_admitted", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["platform_id"], ["lti_platform.id"], name="fk_lti_context_platform_id"
        ),
        sa.ForeignKeyConstraint(["section_id"], ["section.id"], name="fk_lti_context_section_id"),
        sa.PrimaryKeyConstraint("id", name="pk_lti_context"),
        sa.UniqueConstraint("key", name="uq_lti_context_key"),
    )
    op.create_table(
        "manual_grade",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("exercise_id", sa.Text(), nullable=False),
        sa.Column("answer_key", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("remark", sa.Text(), nullable=False),
        sa.Column("adjustment", sa.Double(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("author_id", sa.Integer(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_manual_grade_assignment_id"
        ),
        sa.ForeignKeyConstraint(["author_id"], ["user.id"], name="fk_manual_grade_author_id"),
        sa.PrimaryKeyConstraint("id", name="pk_manual_grade"),
        sa.UniqueConstraint(
            "assignment_id",
            "answer_key",
            "revision",
            name="uq_manual_grade_assignment_id_answer_key_revision",
        ),
    )
    op.create_index(
        "ix_manual_grade_author_id_assignment_id_exercise_id",
        "manual_grade",
        ["author_id", "assignment_id", "exercise_id"],
        unique=False,
    )
    op.create_table(
        "outcome",
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("is_competency", sa.Boolean(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_outcome_assignment_id"
        ),
        sa.PrimaryKeyConstraint("assignment_id", "tag", name="pk_outcome"),
    )
    op.create_table(
        "outcome_grade",
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("max_score", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_outcome_grade_assignment_id"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_outcome_grade_user_id"),
        sa.PrimaryKeyConstraint("assignment_id", "user_id", "tag", name="pk_outcome_grade"),
    )
    op.create_table(
        "output_file",
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("checksum", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_output_file_assignment_id"
        ),
        sa.PrimaryKeyConstraint("assignment_id", "path", "checksum", name="pk_output_file"),
    )
    op.create_table(
        "output_run",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("timestamp", sa.Text(), nullable=False),
        sa.Column("last_change_id", sa.Integer(), nullable=False),
        sa.Column("changes", sa.JSON(), nullable=False),
        sa.Column("show_keys", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_output_run_assignment_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_output_run"),
    )
    op.create_index("ix_output_run_assignment_id", "output_run", ["assignment_id"], unique=False)
    op.create_table(
        "override",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=True),
        sa.Column("action", sa.String(11), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("exercise_id", sa.Text(), nullable=False),
        sa.Column("points", sa.Double(), nullable=False),
        sa.Column("answer", sa.Text(), nullable=False),
        sa.Column("attempt_number", sa.Integer(), nullable=False),
        sa.Column("submission_digest", sa.Text(), nullable=False),
        sa.Column("original_score", sa.Double(), nullable=True),
        sa.Column("original_max_score", sa.Double(), nullable=False),
        sa.Column("student_query", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("withdrawn_at", sa.Double(), nullable=True),
        sa.Column("withdrawn_by", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_override_assignment_id"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_override_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_override"),
    )
    op.create_index(
        "ix_override_assignment_id_user_id", "override", ["assignment_id", "user_id"], unique=False
    )
    op.create_table(
        "regrade",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_regrade_assignment_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_regrade"),
        sa.UniqueConstraint("assignment_id", name="uq_regrade_assignment_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "rejected_form",
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_rejected_form_user_id"),
        sa.PrimaryKeyConstraint("token", name="pk_rejected_form"),
    )
    op.create_index("ix_rejected_form_created_at", "rejected_form", ["created_at"], unique=False)
    op.create_table(
        "reusable_comment",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("exercise_id", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("is_archived", sa.Boolean(), server_default=sa.text("0"), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_reusable_comment_assignment_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_reusable_comment"),
    )
    op.create_index(
        "ix_reusable_comment_assignment_id", "reusable_comment", ["assignment_id"], unique=False
    )
    op.create_table(
        "roster_upload",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("section_id", sa.Integer(), nullable=True),
        sa.Column("file_name", sa.Text(), nullable=False),
        sa.Column("rows", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["section_id"], ["section.id"], name="fk_roster_upload_section_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_roster_upload_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_roster_upload"),
    )
    op.create_table(
        "rubric_change",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("exercise_id", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_rubric_change_assignment_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_rubric_change"),
    )
    op.create_index(
        "ix_rubric_change_assignment_id", "rubric_change", ["assignment_id"], unique=False
    )
    op.create_table(
        "rubric_item",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("exercise_id", sa.Text(), nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.Column("points", sa.Double(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("spec_points", sa.Double(), nullable=True),
        sa.Column("spec_text", sa.Text(), nullable=True),
        sa.Column("added_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_rubric_item_assignment_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_rubric_item"),
        sa.UniqueConstraint(
            "assignment_id",
            "exercise_id",
            "item_id",
            name="uq_rubric_item_assignment_id_exercise_id_item_id",
        ),
    )
    op.create_table(
        "submission_policy",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("section_id", sa.Integer(), nullable=True),
        sa.Column("user_id", sa.Integer(), nullable=True),
        sa.Column("opens_at", sa.Double(), nullable=True),
        sa.Column("closes_at", sa.Double(), nullable=True),
        sa.Column("max_attempts", sa.Integer(), nullable=True),
        sa.Column("extra_attempts", sa.Integer(), nullable=False),
        sa.Column("attempt_selection", sa.String(4), nullable=True),
        sa.Column("show_keys", sa.Boolean(), nullable=True),
        sa.Column("author", sa.Text(), nullable=False),
        sa.CheckConstraint(
            "section_id IS NULL OR user_id IS NULL", name="ck_submission_policy_single_scope"
        ),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_submission_policy_assignment_id"
        ),
        sa.ForeignKeyConstraint(
            ["section_id"], ["section.id"], name="fk_submission_policy_section_id"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_submission_policy_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_submission_policy"),
        sa.UniqueConstraint(
            "assignment_id", "section_id", name="uq_submission_policy_assignment_id_section_id"
        ),
        sa.UniqueConstraint(
            "assignment_id", "user_id", name="uq_submission_policy_assignment_id_user_id"
        ),
    )
    op.create_table(
        "user_change",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_user_change_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_user_change"),
    )
    op.create_index("ix_user_change_user_id", "user_change", ["user_id"], unique=False)
    op.create_table(
        "variant",
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("version_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_variant_assignment_id"
        ),
        sa.PrimaryKeyConstraint("assignment_id", "label", name="pk_variant"),
    )
    op.create_table(
        "variant_allocation",
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("is_binding", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_variant_allocation_assignment_id"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_variant_allocation_user_id"),
        sa.PrimaryKeyConstraint("assignment_id", "user_id", name="pk_variant_allocation"),
    )
    op.create_table(
        "version_list_entry",
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("student_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("sis_id", sa.Text(), nullable=False),
        sa.Column("login", sa.Text(), nullable=False),
        sa.Column("email", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_version_list_entry_assignment_id"
        ),
        sa.PrimaryKeyConstraint("assignment_id", "position", name="pk_version_list_entry"),
    )
    op.create_table(
        "draft_field",
        sa.Column("draft_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("values", sa.JSON(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("editor_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["draft_id"], ["draft.id"], name="fk_draft_field_draft_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("draft_id", "name", name="pk_draft_field"),
    )
    op.create_table(
        "line_item",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(14), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("context_id", sa.Integer(), nullable=True),
        sa.Column("resource_link_id", sa.Text(), nullable=False),
        sa.Column("container_url", sa.Text(), nullable=False),
        sa.Column("can_read_results", sa.Boolean(), nullable=False),
        sa.Column("removed_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_line_item_assignment_id"
        ),
        sa.ForeignKeyConstraint(["context_id"], ["lti_context.id"], name="fk_line_item_context_id"),
        sa.PrimaryKeyConstraint("id", name="pk_line_item"),
    )
    op.create_index("ix_line_item_assignment_id", "line_item", ["assignment_id"], unique=False)
    op.create_table(
        "lti_membership",
        sa.Column("context_id", sa.Integer(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("role", sa.String(10), nullable=True),
        sa.Column("launched_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["context_id"], ["lti_context.id"], name="fk_lti_membership_context_id"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_lti_membership_user_id"),
        sa.PrimaryKeyConstraint("context_id", "subject", name="pk_lti_membership"),
    )
    op.create_index("ix_lti_membership_subject", "lti_membership", ["subject"], unique=False)
    op.create_index("ix_lti_membership_user_id", "lti_membership", ["user_id"], unique=False)
    op.create_table(
        "manual_grade_comment",
        sa.Column("manual_grade_id", sa.Integer(), nullable=False),
        sa.Column("comment_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["comment_id"], ["reusable_comment.id"], name="fk_manual_grade_comment_comment_id"
        ),
        sa.ForeignKeyConstraint(
            ["manual_grade_id"], ["manual_grade.id"], name="fk_manual_grade_comment_manual_grade_id"
        ),
        sa.PrimaryKeyConstraint("manual_grade_id", "comment_id", name="pk_manual_grade_comment"),
    )
    op.create_table(
        "manual_grade_item",
        sa.Column("manual_grade_id", sa.Integer(), nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["manual_grade_id"], ["manual_grade.id"], name="fk_manual_grade_item_manual_grade_id"
        ),
        sa.PrimaryKeyConstraint("manual_grade_id", "item_id", name="pk_manual_grade_item"),
    )
    op.create_table(
        "session",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("token_digest", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("lti_context_id", sa.Integer(), nullable=True),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["lti_context_id"], ["lti_context.id"], name="fk_session_lti_context_id"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_session_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_session"),
        sa.UniqueConstraint("token_digest", name="uq_session_token_digest"),
    )
    op.create_index("ix_session_user_id", "session", ["user_id"], unique=False)
    op.create_table(
        "submission",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("identity_id", sa.Integer(), nullable=True),
        sa.Column("source", sa.String(6), nullable=False),
        sa.Column("source_path", sa.Text(), nullable=False),
        sa.Column("lms", sa.String(11), nullable=False),
        sa.Column("files_digest", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("submitted_at", sa.Double(), nullable=True),
        sa.Column("lms_timestamp", sa.Text(), nullable=False),
        sa.Column("is_late", sa.Boolean(), nullable=True),
        sa.Column("lms_attempt_number", sa.Integer(), nullable=False),
        sa.Column("feedback_path", sa.Text(), nullable=False),
        sa.Column("manual_points", sa.Double(), nullable=True),
        sa.Column("is_manual_grading_done", sa.Boolean(), nullable=False),
        sa.Column("result_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_submission_assignment_id"
        ),
        sa.ForeignKeyConstraint(
            ["identity_id"], ["external_identity.id"], name="fk_submission_identity_id"
        ),
        sa.ForeignKeyConstraint(
            ["result_id"], ["grading_result.id"], name="fk_submission_result_id", use_alter=True
        ),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_submission_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_submission"),
    )
    op.create_index(
        "ix_submission_assignment_id_user_id",
        "submission",
        ["assignment_id", "user_id"],
        unique=False,
    )
    op.create_index("ix_submission_user_id", "submission", ["user_id"], unique=False)
    op.create_table(
        "grade",
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("status", sa.String(10), nullable=False),
        sa.Column("score", sa.Double(), nullable=True),
        sa.Column("max_score", sa.Double(), nullable=False),
        sa.Column("is_set_by_hand", sa.Boolean(), nullable=False),
        sa.Column("attempt_count", sa.Integer(), nullable=False),
        sa.Column("submission_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignment.id"], name="fk_grade_assignment_id"
        ),
        sa.ForeignKeyConstraint(
            ["submission_id"], ["submission.id"], name="fk_grade_submission_id"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_grade_user_id"),
        sa.PrimaryKeyConstraint("assignment_id", "user_id", name="pk_grade"),
    )
    op.create_index("ix_grade_user_id", "grade", ["user_id"], unique=False)
    op.create_table(
        "grade_sync",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("line_item_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=True),
        sa.Column("score", sa.Double(), nullable=True),
        sa.Column("max_score", sa.Double(), nullable=True),
        sa.Column("comment", sa.Text(), nullable=False),
        sa.Column("submission_digest", sa.Text(), nullable=False),
        sa.Column("lms_attempt_number", sa.Integer(), nullable=False),
        sa.Column("fetched_attempt_number", sa.Integer(), nullable=False),
        sa.Column("is_final", sa.Boolean(), nullable=False),
        sa.Column("was_visible", sa.Boolean(), nullable=False),
        sa.Column("is_legacy_post", sa.Boolean(), nullable=False),
        sa.Column("posted_at", sa.Double(), nullable=True),
        sa.Column("failure_count", sa.Integer(), nullable=False),
        sa.Column("error", sa.Text(), nullable=False),
        sa.Column("hold_reason", sa.String(18), nullable=True),
        sa.Column("edited_fraction", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["line_item_id"], ["line_item.id"], name="fk_grade_sync_line_item_id"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["user.id"], name="fk_grade_sync_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_grade_sync"),
        sa.UniqueConstraint("user_id", "line_item_id", name="uq_grade_sync_user_id_line_item_id"),
    )
    op.create_index("ix_grade_sync_due_at", "grade_sync", ["due_at"], unique=False)
    op.create_index("ix_grade_sync_line_item_id", "grade_sync", ["line_item_id"], unique=False)
    op.create_table(
        "grading_result",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("submission_id", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("grader_version", sa.Text(), nullable=False),
        sa.Column("submission_hash", sa.Text(), nullable=False),
        sa.Column("file", sa.Text(), nullable=True),
        sa.Column("failure_cause", sa.String(10), nullable=True),
        sa.Column("failure_reason", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("stated_versions", sa.Text(), nullable=False),
        sa.Column("matching_version", sa.Text(), nullable=False),
        sa.Column("curve", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["submission_id"], ["submission.id"], name="fk_grading_result_submission_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_grading_result"),
    )
    op.create_index(
        "ix_grading_result_submission_id", "grading_result", ["submission_id"], unique=False
    )
    op.create_table(
        "submission_file",
        sa.Column("submission_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("blob_sha256", sa.Text(), nullable=True),
        sa.Column("read_error", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["blob_sha256"], ["blob.sha256"], name="fk_submission_file_blob_sha256"
        ),
        sa.ForeignKeyConstraint(
            ["submission_id"], ["submission.id"], name="fk_submission_file_submission_id"
        ),
        sa.PrimaryKeyConstraint("submission_id", "position", name="pk_submission_file"),
    )
    op.create_table(
        "exercise_result",
        sa.Column("result_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("exercise_id", sa.Text(), nullable=False),
        sa.Column("status", sa.String(10), nullable=False),
        sa.Column("score", sa.Double(), nullable=True),
        sa.Column("max_score", sa.Double(), nullable=False),
        sa.Column("feedback", sa.Text(), nullable=False),
        sa.Column("is_extension", sa.Boolean(), nullable=False),
        sa.Column("mistake", sa.Text(), nullable=False),
        sa.Column("diagnosis", sa.Text(), nullable=False),
        sa.Column("caused_by", sa.Text(), nullable=False),
        sa.Column("behavior_digest", sa.Text(), nullable=False),
        sa.Column("is_diagnosis_final", sa.Boolean(), nullable=False),
        sa.Column("answer", sa.Text(), nullable=False),
        sa.Column("line", sa.Integer(), nullable=False),
        sa.Column("repair", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("code_excerpt", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["result_id"], ["grading_result.id"], name="fk_exercise_result_result_id"
        ),
        sa.PrimaryKeyConstraint("result_id", "position", name="pk_exercise_result"),
    )
    op.create_table(
        "grading_job",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("submission_id", sa.Integer(), nullable=False),
        sa.Column("regrade_id", sa.Integer(), nullable=True),
        sa.Column("state", sa.String(7), nullable=False),
        sa.Column("try_count", sa.Integer(), nullable=False),
        sa.Column("available_at", sa.Double(), nullable=False),
        sa.Column("error", sa.Text(), nullable=False),
        sa.Column("result_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["regrade_id"], ["regrade.id"], name="fk_grading_job_regrade_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["result_id"], ["grading_result.id"], name="fk_grading_job_result_id"
        ),
        sa.ForeignKeyConstraint(
            ["submission_id"], ["submission.id"], name="fk_grading_job_submission_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_grading_job"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_grading_job_regrade_id", "grading_job", ["regrade_id"], unique=False)
    op.create_index(
        "ix_grading_job_state_available_at", "grading_job", ["state", "available_at"], unique=False
    )
    op.create_index("ix_grading_job_submission_id", "grading_job", ["submission_id"], unique=False)
    op.create_table(
        "result_note",
        sa.Column("result_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("needs_review", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["result_id"], ["grading_result.id"], name="fk_result_note_result_id"
        ),
        sa.PrimaryKeyConstraint("result_id", "position", name="pk_result_note"),
    )
    op.create_table(
        "sent_score",
        sa.Column("grade_sync_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("points", sa.Double(), nullable=True),
        sa.Column("fraction", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["grade_sync_id"],
            ["grade_sync.id"],
            name="fk_sent_score_grade_sync_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("grade_sync_id", "position", name="pk_sent_score"),
    )
