"""The table and page of each student's mastery across several assignments."""

from collections.abc import Sequence
from typing import NamedTuple

from grader.model.people import Identity, Person
from grader.model.results import Subtotal
from grader.reports.csv_export import Cell, encode_csv
from grader.reports.mastery import (
    MasterySummary,
    get_score_fraction,
    is_mastered,
    summarize_mastery,
)
from grader.reports.navigation import EMPTY_FRAME
from grader.reports.student_table import render_link, render_mastery_cells, render_student_row
from grader.reports.text import SET_BY_HAND_LABEL, format_person
from grader.util.templates import render_template
from grader.util.text import format_score

LEADING_COLUMNS = ("student", "name", "assignments graded")


class AssessedAssignment(NamedTuple):
    slug: str
    title: str
    course: str
    mastery_threshold: float
    outcomes: dict[str, str]  # descriptions, by tag
    competencies: dict[str, str]


class AssessedGrade(NamedTuple):
    assignment: AssessedAssignment
    score: float | None
    max_score: float
    subtotals: dict[str, Subtotal]
    is_set_by_hand: bool
    page_url: str  # of the student's staff page or feedback page; "" if there is none


class AssessedStudent(NamedTuple):
    person: Person
    identities: list[Identity]
    grades: list[AssessedGrade]

    @property
    def hand_set_assignments(self) -> list[AssessedAssignment]:
        return [grade.assignment for grade in self.grades if grade.is_set_by_hand]

    @property
    def hand_set_tags(self) -> set[str]:
        assignments = self.hand_set_assignments
        return {tag for item in assignments for tag in (*item.outcomes, *item.competencies)}


class OutcomesReport:
    """The mastery of `students` at `threshold`, over all of `assignments`."""

    def __init__(
        self,
        assignments: Sequence[AssessedAssignment],
        students: Sequence[AssessedStudent],
        threshold: float,
    ) -> None:
        self._assignments = assignments
        self._students = students
        self._threshold = threshold
        self._outcomes = dict(
            sorted(pair for item in assignments for pair in item.outcomes.items())
        )
        self._competencies = dict(
            pair for item in assignments for pair in item.competencies.items()
        )
        self._tags = [*self._outcomes, *self._competencies]
        self._subtotals = [_sum_subtotals(student.grades) for student in students]

    def summarize_outcomes(self) -> list[MasterySummary]:
        return summarize_mastery(self._outcomes, self._subtotals, self._threshold)

    def build_csv(self) -> bytes:
        percent_columns = [f"{tag} %" for tag in self._tags]
        header: list[Cell] = [*LEADING_COLUMNS, *percent_columns]
        header += ["outcomes mastered", SET_BY_HAND_LABEL]
        return encode_csv([header, *map(self._build_csv_row, self._students, self._subtotals)])

    def render_page(self, notices: Sequence[str]) -> str:
        return render_template(
            "reports/outcomes.html.j2",
            assignments=self._assignments,
            threshold=self._threshold,
            notices=notices,
            outcomes=self.summarize_outcomes(),
            competencies=summarize_mastery(self._competencies, self._subtotals, self._threshold),
            tags=self._tags,
            rows=list(map(self._render_row, self._students, self._subtotals)),
            frame=EMPTY_FRAME,
        )

    def _build_csv_row(
        self, student: AssessedStudent, subtotals: dict[str, Subtotal]
    ) -> list[Cell]:
        graded_count = sum(grade.score is not None for grade in student.grades)
        row: list[Cell] = [student.person.id, student.person.name, graded_count]
        fractions = {tag: get_score_fraction(subtotals.get(tag)) for tag in self._tags}
        placeholders = dict.fromkeys(student.hand_set_tags, SET_BY_HAND_LABEL)
        for tag, fraction in fractions.items():
            row.append(placeholders.get(tag) if fraction is None else round(100 * fraction, 1))
        row.append(sum(is_mastered(fractions[tag], self._threshold) for tag in self._outcomes))
        row.append(", ".join(assignment.slug for assignment in student.hand_set_assignments))
        return row

    def _render_row(self, student: AssessedStudent, subtotals: dict[str, Subtotal]) -> str:
        """Return the <tr> of `student`. Each total links to its page, and the name to the last."""
        totals_by_slug = {assignment.slug: "–" for assignment in self._assignments}
        last_url = ""
        for grade in student.grades:
            total = (
                "no total" if grade.score is None else format_score(grade.score, grade.max_score)
            )
            totals_by_slug[grade.assignment.slug] = render_link(grade.page_url, total)
            last_url = grade.page_url or last_url
        hand_set_slugs = ", ".join(assignment.slug for assignment in student.hand_set_assignments)
        return render_student_row(
            [student.person, *(identity.person for identity in student.identities)],
            render_link(last_url, format_person(student.person)),
            hand_set_slugs and f"{hand_set_slugs} {SET_BY_HAND_LABEL}",
            *(f"<td>{total}</td>" for total in totals_by_slug.values()),
            render_mastery_cells(subtotals, student.hand_set_tags, self._tags, self._threshold),
        )


def _sum_subtotals(grades: Sequence[AssessedGrade]) -> dict[str, Subtotal]:
    sums: dict[str, Subtotal] = {}
    for grade in grades:
        for tag, (score, max_score) in grade.subtotals.items():
            total = sums.get(tag, Subtotal(0, 0))
            sums[tag] = Subtotal(total.score + score, total.max_score + max_score)
    return sums
