"""Installed distributions, whose names in pip may differ from their modules' names."""

import re
from collections.abc import Iterable
from importlib import metadata


def find_distributions(module_name: str) -> list[metadata.Distribution]:
    """Return the installed distributions that provide the top-level module `module_name`."""
    if distribution := _find_by_name(module_name):
        return [distribution]
    names = metadata.packages_distributions().get(module_name, [])
    return list(filter(None, map(_find_by_name, names)))


def find_required_distributions(module_names: Iterable[str]) -> list[metadata.Distribution]:
    """Return the distributions that provide `module_names`, and their transitive dependencies.

    Dependencies of extras, and those that are not installed, are left out.
    """
    required = {
        distribution.name: distribution
        for module_name in module_names
        for distribution in find_distributions(module_name)
    }
    worklist = list(required.values())
    while worklist:
        for requirement in worklist.pop().requires or []:
            if "extra ==" in requirement:
                continue
            dependency = _find_by_name(re.split(r"[^\w.-]", requirement)[0])
            if dependency and dependency.name not in required:
                required[dependency.name] = dependency
                worklist.append(dependency)
    return list(required.values())


def _find_by_name(name: str) -> metadata.Distribution | None:
    return next(iter(metadata.distributions(name=name)), None)
