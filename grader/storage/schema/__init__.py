"""The tables of a course offering's database, with one module for each area."""

from grader.storage.schema import (
    content,
    exports,
    gradebook,
    grades,
    jobs,
    lms,
    manual_grading,
    overrides,
    people,
    practice,
    schedules,
    sessions,
    submissions,
    terms,
)
from grader.storage.schema.base import Base

__all__ = [
    "Base",
    "content",
    "exports",
    "gradebook",
    "grades",
    "jobs",
    "lms",
    "manual_grading",
    "overrides",
    "people",
    "practice",
    "schedules",
    "sessions",
    "submissions",
    "terms",
]
