"""Notices of work that may have been graded in the wrong version."""

from collections.abc import Iterator, Sequence

from grader.model.grades import Grade, Notice, NoticeTopic
from grader.model.versions import UNKNOWN_VERSION, AllocatedVersion

MISSING_VERSION_LIST_NOTICE = Notice(
    "To see who handed in a version that they were not given, add --versions versions.csv."
)


def list_version_notices(
    grade: Grade, allocated: AllocatedVersion, has_allocations: bool = False
) -> list[Notice]:
    """Return the doubts about the version of `grade`, for a student who was given `allocated`.

    `has_allocations` says that the class has a version list, so everyone should be in it.
    """
    if grade.attempt is None or allocated.is_binding:
        return []
    doubts = _iter_doubts(grade, allocated.label, has_allocations)
    notices = [Notice(f"{grade.person.label} {text}", NoticeTopic.VERSION) for text in doubts]
    result = grade.result
    if result.version and result.file is not None and result.matching_version:
        text = (
            f"{grade.person.label} is marked in version {result.version}, but most of the wrong "
            f"answers are right in version {result.matching_version}."
        )
        advice = "To mark it in that, grade the file with --student and --as-version."
        notices.append(Notice(f"{text} {advice}", NoticeTopic.VERSION, page_text=text))
    return notices


def _iter_doubts(grade: Grade, allocated_label: str, has_allocations: bool) -> Iterator[str]:
    result = grade.result
    label = result.version
    if not label or result.file is None:
        return
    other_labels = [stated for stated in result.stated_versions if stated != label]
    if allocated_label and allocated_label != label:
        yield f"was given version {allocated_label}, but handed in {label}, and is marked in that."
    elif other_labels:
        others = _format_labels(other_labels)
        yield f"is marked in version {label}, as given, but the work also names {others}."
    elif not result.stated_versions and grade.attempt and grade.attempt.source_path:
        yield f"is marked in version {label}, as given. The work does not say which it is."
    elif has_allocations and not allocated_label:
        yield f"handed in version {label}, but is not in the list of who was given which."


def _format_labels(labels: Sequence[str]) -> str:
    return " and ".join(
        "an unknown version" if label == UNKNOWN_VERSION else f"version {label}" for label in labels
    )
