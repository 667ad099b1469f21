"""Give a course another seed, and leave the rest of its course.yaml as it was written."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from grader.course.location import COURSE_FILE
from grader.errors import GraderError
from grader.util.paths import BUNDLED_ROOT
from grader.util.yaml_file import YamlFile

_SEED_VALUE = re.compile(
    rb"""(?m)^((?:\xef\xbb\xbf)?seed *: +)("[^"\n]*"|'[^'\n]*'|[^\s#](?:[^\r\n#]*[^\s#])?)"""
)


def check_seed_is_replaceable(root: Path) -> None:
    """Raise GraderError unless `replace_seed` can change the course at `root`."""
    with _stage_course_file(root, "trial"):
        pass


def replace_seed(root: Path, seed: str) -> None:
    """Make `seed` that of the course at `root`, atomically. Raise GraderError."""
    with _stage_course_file(root, seed) as (staged_path, path):
        os.replace(staged_path, path)


@contextmanager
def _stage_course_file(root: Path, seed: str) -> Iterator[tuple[Path, Path]]:
    """Yield the path of a copy, with `seed`, of the course.yaml under `root`, and that file's."""
    if root == BUNDLED_ROOT:
        raise GraderError(
            "The bundled course cannot get a new seed. Start your own with `grader init`."
        )
    path = (root / COURSE_FILE).resolve()
    staged_path = path.with_name(f".{path.name}.writing")
    original = YamlFile(path)
    try:
        staged_path.touch(0o600)
        with staged_path.open("wb") as file:
            file.write(_SEED_VALUE.sub(rb'\1"%s"' % seed.encode(), original.raw_bytes, count=1))
            file.flush()
            os.fsync(file.fileno())
        shutil.copymode(path, staged_path)
        if YamlFile(staged_path).data != original.data | {"seed": seed}:
            raise GraderError(
                f"The seed in {path} cannot be replaced. Save that file as UTF-8, with `seed:` "
                "and its value on one line."
            )
        yield staged_path, path
    except OSError as error:
        raise GraderError(
            f"A new term writes its seed to {path}, which failed: {error.strerror}."
        ) from None
    finally:
        if staged_path.exists():
            staged_path.unlink()
