"""The Alembic environment, with one module in `versions` for each change of the schema."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection

from grader.errors import GraderError
from grader.storage.database import Database


def create_alembic_config(connection: Connection) -> Config:
    """Return the configuration that runs Alembic's commands on `connection`."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def apply_revisions(database: Database) -> None:
    """Bring `database` to the latest revision in one transaction.

    Raise GraderError if it has a revision that this release does not know.
    """
    with database.begin_write() as session:
        try:
            command.upgrade(create_alembic_config(session.connection()), "head")
        except CommandError:
            raise GraderError(
                f"{database.path} is newer than this grader's format. Upgrade the grader."
            ) from None
