"""The state that an assignment's exercises share during compilation."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from grader.course.compile.solutions import Solution
from grader.course.loader import AssignmentFiles, ExerciseFile
from grader.course.specs import ExerciseSpec


class CompileContext(NamedTuple):
    """The inputs to the compilation of each exercise in one version of an assignment."""

    files: AssignmentFiles
    solutions: dict[str, Solution]  # by exercise id
    seed: str
    supplied_files: dict[str, bytes]  # a variable exercise adds the data files that are missing
    rng: Any  # reseeded for each group of cases


def get_common_fields(exercise: ExerciseFile[ExerciseSpec]) -> dict[str, Any]:
    """Return the constructor arguments for `exercise` that every `Exercise` subclass takes."""
    spec = exercise.spec
    return {
        "id": exercise.id,
        "title": spec.title,
        "points": spec.points,
        "outcomes": spec.tags.outcomes,
        "competencies": spec.tags.competencies,
        "is_extension": spec.tags.is_extension,
    }


@contextmanager
def suppress_warnings() -> Iterator[None]:
    """Ignore Python and numpy warnings, since a known mistake may overflow or divide by zero."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield
