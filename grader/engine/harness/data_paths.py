"""Redirect paths to data files on the student's machine to the working directory."""

import os
from types import CodeType
from typing import Any

_MAX_PATH_LENGTH = 400


def localize_data_paths(code: CodeType) -> CodeType:
    """Return `code` with each missing path among its constants reduced to its file name.

    For example, `/content/data.csv` becomes `data.csv` if the working directory has that file.
    """
    constants = tuple(map(_localize_constant, code.co_consts))
    if all(new is old for new, old in zip(constants, code.co_consts, strict=True)):
        return code
    return code.replace(co_consts=constants)


def _localize_constant(constant: Any) -> Any:
    """Return the localized form of a path or code object, and any other `constant` unchanged."""
    if type(constant) is CodeType:
        return localize_data_paths(constant)
    if type(constant) is not str or len(constant) > _MAX_PATH_LENGTH:
        return constant
    path = constant.replace("\\", "/").lstrip("/")  # it may be a suffix to append to a directory
    directory, _, filename = path.rpartition("/")
    if directory and os.path.isfile(filename) and not os.path.exists(path):
        return filename
    return constant
