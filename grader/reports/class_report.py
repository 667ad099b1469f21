"""The instructor's report: how the class did, and what to teach again."""

import statistics
from collections.abc import Iterable

import numpy as np
from markupsafe import Markup

from grader.model.assignment import Assignment
from grader.model.exercises import Exercise
from grader.model.grades import AssignmentGrades, Grade
from grader.model.overrides import OverrideAction
from grader.model.people import Person
from grader.reports.exercise_analysis import ExerciseAnalysis, StudentAnswer, analyze_exercises
from grader.reports.free_text import render_comment
from grader.reports.listing import FileLoader
from grader.reports.mastery import summarize_mastery
from grader.reports.mistake_template import format_mistake_template
from grader.reports.navigation import CLASS_REPORT_LINKS, EMPTY_FRAME, PageFrame, PageLinks
from grader.reports.overrides import list_class_override_effects
from grader.reports.review_flags import LOW_SCORE_FRACTION, describe_review_flags
from grader.reports.student_table import render_link, render_mastery_cells, render_student_row
from grader.reports.text import format_person, get_scaled_scores, list_grade_labels
from grader.reports.versions import compare_versions
from grader.util.templates import render_template
from grader.util.text import format_number


def render_class_report(
    assignment_grades: AssignmentGrades,
    load_files: FileLoader | None = None,
    links: PageLinks = CLASS_REPORT_LINKS,
    frame: PageFrame = EMPTY_FRAME,
) -> str:
    """Return the HTML report on `assignment_grades`, with the URLs in `links`, inside `frame`.

    Without `load_files`, it offers no student's function as a template for a known mistake.
    """
    assignment, grades = assignment_grades.assignment, assignment_grades.grades
    threshold = assignment.mastery_threshold
    scores = get_scaled_scores(assignment_grades)
    subtotals = [grade.subtotals for grade in grades]
    graded_people = {grade.person for grade in grades}
    absent_people = [person for person in assignment_grades.absent if person not in graded_people]
    analyses = analyze_exercises(assignment_grades)
    uncounted_ids = _get_uncounted_ids(assignment_grades)
    # A student is named in many lists. A Grade is not hashable, so its identity is the key.
    name_links = {
        id(grade): render_link(links.get_staff_url(grade), format_person(grade.person))
        for grade in grades
    }
    rows = [_render_grade_row(assignment, grade, name_links[id(grade)], links) for grade in grades]
    rows += [_render_absent_row(assignment, person) for person in absent_people]

    def render_name(grade: Grade) -> Markup:
        return Markup(name_links[id(grade)])

    def render_names(answers: Iterable[StudentAnswer]) -> Markup:
        return Markup("; ".join(name_links[id(answer.grade)] for answer in answers))

    def format_as_mistake(exercise: Exercise, answer: StudentAnswer) -> str:
        return format_mistake_template(exercise, answer, load_files)

    return render_template(
        "reports/report.html.j2",
        assignment_grades=assignment_grades,
        assignment=assignment,
        frame=frame,
        graded_count=len(scores),
        incomplete_count=sum(grade.is_incomplete for grade in grades),
        overridden_total_count=sum(bool(grade.total_override) for grade in grades),
        mean=float(np.mean(scores)) if scores else None,
        median=statistics.median(scores) if scores else None,
        histogram=_count_by_decile(scores, assignment_grades.max_score),
        version_comparison=compare_versions(assignment_grades) if assignment.version else None,
        outcomes=summarize_mastery(assignment.outcomes, subtotals, threshold),
        competencies=summarize_mastery(assignment.competencies, subtotals, threshold),
        analyses=analyses,
        ranked_analyses=_rank_by_points_lost(analyses, uncounted_ids),
        uncounted_ids=uncounted_ids,
        flagged_grades=_list_flagged_grades(grades),
        absent_people=absent_people,
        low_score_fraction=LOW_SCORE_FRACTION,
        override_effects=list_class_override_effects(assignment_grades),
        tags=_get_tags(assignment),
        rows=rows,
        render_name=render_name,
        render_names=render_names,
        render_comment=render_comment,
        format_as_mistake=format_as_mistake,
    )


def _count_by_decile(scores: list[float], max_score: float) -> list[int]:
    """Return how many `scores` are in each tenth of `max_score`. The last includes full marks."""
    deciles = (10 * np.array(scores, float) / (max_score or 1) + 1e-9).astype(int)
    counts: list[int] = np.bincount(np.clip(deciles, 0, 9), minlength=10).tolist()
    return counts


def _get_uncounted_ids(assignment_grades: AssignmentGrades) -> set[str]:
    """Return the ids of the exercises outside the total: extensions, and those dropped for all."""
    extension_ids = {
        exercise.id for exercise in assignment_grades.exercises if exercise.is_extension
    }
    return extension_ids | {
        override.exercise_id
        for override in assignment_grades.class_overrides
        if override.action is OverrideAction.DROP
    }


def _rank_by_points_lost(
    analyses: list[ExerciseAnalysis], uncounted_ids: set[str]
) -> list[ExerciseAnalysis]:
    """Return the `analyses` with lost points, by descending loss; `uncounted_ids` come last."""
    return sorted(
        (analysis for analysis in analyses if analysis.causes),
        key=lambda item: (item.exercise.id in uncounted_ids, -round(item.points_lost, 4)),
    )


def _list_flagged_grades(grades: list[Grade]) -> list[tuple[Grade, str]]:
    """Return the `grades` that staff should review, each with the reasons, by ascending score."""
    flagged = [(grade, reasons) for grade in grades if (reasons := describe_review_flags(grade))]
    return sorted(flagged, key=lambda pair: -1 if pair[0].score is None else pair[0].score)


def _render_grade_row(
    assignment: Assignment, grade: Grade, name_html: str, links: PageLinks
) -> str:
    """Return the student table's row for `grade`, headed by `name_html`."""
    if grade.is_incomplete:
        total = f"{format_number(grade.provisional_score)} <small>so far</small>"
    else:
        total = format_number(grade.score)
    tags = _get_tags(assignment)
    overridden_tags = tags if grade.total_override else ()
    return render_student_row(
        [grade.person],
        name_html,
        ", ".join(list_grade_labels(grade)),
        f"<td>{total}</td>",
        render_mastery_cells(grade.subtotals, overridden_tags, tags, assignment.mastery_threshold),
        f'<td class="screen">{render_link(links.get_feedback_url(grade), "feedback")}</td>',
    )


def _render_absent_row(assignment: Assignment, person: Person) -> str:
    """Return the student table's row for `person`, who submitted nothing."""
    cells = "<td>–</td>" * (1 + len(_get_tags(assignment))) + '<td class="screen"></td>'
    name_html = render_link("", format_person(person))
    return render_student_row([person], name_html, "no submission", cells)


def _get_tags(assignment: Assignment) -> list[str]:
    return [*assignment.outcomes, *assignment.competencies]
