"""What each step of importing one legacy record needs."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy.orm import Session

from grader.storage.migrations.legacy.record import LegacyRecord
from grader.storage.migrations.legacy.users import AssignmentUsers, UserImporter


@dataclass
class ImportContext:
    session: Session
    record: LegacyRecord
    assignment_id: int
    users: AssignmentUsers
    user_importer: UserImporter
    now: float

    def get_user_id(self, student_key: str) -> int:
        return self.user_importer.get_or_create_user(self.users, student_key)

    def parse_time(self, text: str) -> float:
        """Return the ISO 8601 time in `text`, or the time of the import if it is empty."""
        return datetime.fromisoformat(text).timestamp() if text else self.now
