import re
import sqlite3
import stat
from contextlib import closing

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from grader.errors import GraderError
from grader.storage.database import DATABASE_FORMAT, SCHEMA_REVISION, Database
from grader.storage.files import attach_files, load_files, store_blobs
from grader.storage.migrations.revisions import apply_revisions, create_alembic_config
from grader.storage.migrations.upgrade import open_database
from grader.storage.schema import Base
from tests.support import ROOT, build_kit, build_upload

LONG_TEXT = b"x" * 70_000


def execute(directory, statement):
    with closing(sqlite3.connect(directory / "record.sqlite", isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def test_revisions_build_the_current_schema(tmp_path):
    with closing(Database(tmp_path / "record.sqlite")) as database:
        apply_revisions(database)
        with database.begin_read() as session:
            context = MigrationContext.configure(session.connection())
            assert compare_metadata(context, Base.metadata) == []
            scripts = ScriptDirectory.from_config(create_alembic_config(session.connection()))
            assert scripts.get_heads() == [SCHEMA_REVISION]


def test_database_at_the_first_revision_is_upgraded_with_its_rows(tmp_path):
    with (
        closing(Database(tmp_path / "record.sqlite")) as database,
        database.begin_write() as session,
    ):
        command.upgrade(create_alembic_config(session.connection()), "0001")
    execute(tmp_path, f"PRAGMA user_version = {DATABASE_FORMAT}")
    execute(
        tmp_path, "INSERT INTO user VALUES (1, 'sample', 'Sample', '', '', '', 1, 0, NULL, NULL)"
    )
    open_database(tmp_path).close()
    assert execute(tmp_path, "SELECT version_num FROM alembic_version") == [(SCHEMA_REVISION,)]
    assert execute(tmp_path, "SELECT name FROM user") == [("Sample",)]
    assert execute(tmp_path, "SELECT * FROM accommodation") == []


def test_new_database_is_private(tmp_path):
    open_database(tmp_path / "data").close()
    assert stat.S_IMODE((tmp_path / "data").stat().st_mode) == 0o700
    assert stat.S_IMODE((tmp_path / "data/record.sqlite").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "statement", ["PRAGMA user_version = 4", "UPDATE alembic_version SET version_num = '9999'"]
)
def test_database_of_a_later_release_is_refused(tmp_path, statement):
    open_database(tmp_path).close()
    execute(tmp_path, statement)
    with pytest.raises(GraderError, match="newer"):
        open_database(tmp_path)


def test_database_of_another_program_is_refused(tmp_path):
    execute(tmp_path, "CREATE TABLE notes (text)")
    with pytest.raises(GraderError, match="not written by this grader"):
        open_database(tmp_path)
    assert execute(tmp_path, "SELECT name FROM sqlite_master") == [("notes",)]


def test_file_that_is_no_database_is_reported(tmp_path):
    (tmp_path / "record.sqlite").write_text("Student,Score\n" * 100)
    with pytest.raises(GraderError, match="is damaged"):
        open_database(tmp_path)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE exercise_result SET status = 'unknown'",
        "UPDATE exercise_result SET code_excerpt = '{'",
        "UPDATE external_identity SET import_numbers = '['",
    ],
)
def test_damaged_row_is_reported(term, statement):
    term.grade()
    execute(term.out, statement)
    with pytest.raises(GraderError, match=r"record\.sqlite is damaged"):
        term.grade()


def test_queries_in_the_manual_return_rows(term):
    term.grade()
    statements = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/database.md").read_text(), re.S)
    assert [len(execute(term.out, statement)) for statement in statements] == [3, 3]


def store_and_load(database, contents):
    """Store each of `contents` as a submission's file, and return what is read back."""
    with database.begin_write() as session:
        session.connection().exec_driver_sql("PRAGMA defer_foreign_keys = ON")
        stored = store_blobs(session, [build_upload({"a.ipynb": item}) for item in contents])
        attach_files(session, dict(enumerate(stored)))
        loaded = [load_files(session, index)["a.ipynb"].read() for index in range(len(contents))]
        session.connection().exec_driver_sql("DELETE FROM submission_file")
    return loaded


def test_checker_in_a_class_of_notebooks_is_stored_once(tmp_path):
    notebook = build_kit()["fixed_hidden_layer.ipynb"]
    contents = [notebook.replace(b"raise NotImplementedError", b"return %d" % i) for i in range(20)]
    with closing(open_database(tmp_path)) as database:
        assert store_and_load(database, contents) == contents
    ((stored_bytes,),) = execute(tmp_path, "SELECT sum(length(content)) FROM blob")
    assert stored_bytes < 3 * len(notebook)


def test_files_come_back_to_the_byte(tmp_path):
    endings = [b"", LONG_TEXT, LONG_TEXT + b'"', LONG_TEXT + b'""' + LONG_TEXT, b'"' * 80_000]
    contents = [start + end for start in (b"", b'"', b'a\r\n"\xc1') for end in endings]
    with closing(open_database(tmp_path)) as database:
        assert store_and_load(database, contents) == contents
