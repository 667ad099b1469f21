"""One unit of work on an offering's database."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from grader.errors import NotFoundError
from grader.services.actors import Actor
from grader.services.catalog import Catalog, CourseAssignment
from grader.storage.schema.content import AssignmentRow, CourseRow
from grader.util.text import sanitize_line


@dataclass
class Transaction:
    """Interfaces pass it to service functions, and never use its `session` themselves."""

    session: Session
    catalog: Catalog
    actor: Actor
    now: float
    invalidation_count: int = 0  # grades that it has invalidated and not yet recomputed

    def get_assignment(self, slug: str) -> CourseAssignment:
        """Return the assignment `slug` at its current revision. Raise NotFoundError."""
        row = self.session.scalar(select(AssignmentRow).where(AssignmentRow.slug == slug))
        if row is None:
            raise NotFoundError(f"There is no assignment `{sanitize_line(slug, 80)}`.")
        if slug in self.catalog.problems:
            raise NotFoundError(f"The assignment `{slug}` is not available at the moment.")
        return self._load_assignment(row)

    def get_assignment_by_id(self, assignment_id: int) -> CourseAssignment:
        """Return the assignment whose row has `assignment_id`, at its current revision."""
        return self._load_assignment(self.session.get_one(AssignmentRow, assignment_id))

    def _load_assignment(self, row: AssignmentRow) -> CourseAssignment:
        course_directory = self.session.get_one(CourseRow, 1).directory
        content = self.catalog.get_content(row.slug, row.fingerprint, course_directory)
        return CourseAssignment(row.id, content.files, content.compiled)
