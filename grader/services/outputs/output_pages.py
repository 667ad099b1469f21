"""Render the students' pages of an output directory, each at most once and only if it changed."""

from collections.abc import Container

from grader.model.grades import AssignmentGrades, Grade
from grader.reports.feedback_page import FeedbackPageRenderer
from grader.reports.navigation import get_staff_page_path
from grader.reports.staff_page import StaffPageRenderer, list_rendered_attempts
from grader.reports.student_pages import PageHasher
from grader.services.offering import Offering
from grader.services.outputs.output_manifest import OutputWriter
from grader.services.outputs.reports import create_file_loader


class PageStager:
    def __init__(
        self,
        writer: OutputWriter,
        assignment_grades: AssignmentGrades,
        *,
        show_keys: bool,
    ) -> None:
        self._writer = writer
        self._assignment = assignment_grades.assignment
        self._grades = assignment_grades.grades
        self._feedback_renderer = FeedbackPageRenderer(assignment_grades.assignment, show_keys)
        hasher = PageHasher(assignment_grades.versions, show_keys)
        self._digests_by_path = {
            grade.feedback_page: hasher.compute_digests(grade) for grade in self._grades
        }
        self._staged_paths: set[str] = set()

    def render_zip_page(self, grade: Grade) -> bytes:
        """Return the feedback page for `grade`, and stage it too unless it is a group's."""
        content = self._feedback_renderer.render(grade).encode(errors="replace")
        if path := grade.feedback_page:
            self._writer.stage_page(path, self._digests_by_path[path][0], content)
            self._staged_paths.add(path)
        return content

    def stage_pages(self, offering: Offering, forced_paths: Container[str]) -> None:
        """Stage each page that changed, and both pages of the feedback paths in `forced_paths`.

        The staff pages list submitted files, which are read from `offering`.
        """
        writer = self._writer
        staff_pages = []
        for grade in self._grades:
            path, staff_path = grade.feedback_page, get_staff_page_path(grade.feedback_page)
            feedback_digest, staff_digest = self._digests_by_path[path]
            is_forced = path in forced_paths
            if path not in self._staged_paths and (
                is_forced or not writer.keep_page(path, feedback_digest)
            ):
                page = self._feedback_renderer.render(grade)
                writer.stage_page(path, feedback_digest, page.encode(errors="replace"))
            if is_forced or not writer.keep_page(staff_path, staff_digest):
                staff_pages.append((staff_path, staff_digest, grade))
        attempts = [item for _, _, grade in staff_pages for item in list_rendered_attempts(grade)]
        renderer = StaffPageRenderer(self._assignment, create_file_loader(offering, attempts))
        for path, digest, grade in staff_pages:
            writer.stage_page(path, digest, renderer.render(grade).encode(errors="replace"))
