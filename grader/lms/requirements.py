"""Pin the packages that a bundle installs to the versions on the exporting machine."""

import re
from importlib.metadata import Distribution

from grader.errors import GraderError
from grader.util.distributions import find_distributions, find_required_distributions

# Gradescope's image has Python 3.10, and these are the last releases that support it.
_PYTHON_3_10_VERSIONS = {"numpy": "2.2.6", "scipy": "1.15.3", "matplotlib": "3.10.9"}


def format_requirements(packages: list[str]) -> str:
    """Return a requirements.txt that pins numpy and `packages`, which are import names.

    Raise GraderError for a package that is not installed and has no known version.
    """
    lines = []
    for package in dict.fromkeys(["numpy", *packages]):
        if distributions := find_distributions(package):
            for distribution in distributions:
                lines += _format_pins(distribution)
        elif package in _PYTHON_3_10_VERSIONS:
            lines.append(f"{package}=={_PYTHON_3_10_VERSIONS[package]}\n")
        else:
            raise GraderError(
                f"`packages` in course.yaml lists {package}, which is not installed here, so the "
                "bundle cannot pin its version. Install it with pip, and export again."
            )
    return "".join(lines)


def format_constraints(packages: list[str]) -> str:
    """Return a constraints.txt that pins numpy, `packages` and all their dependencies."""
    distributions = find_required_distributions(["numpy", *packages])
    return "".join(line for distribution in distributions for line in _format_pins(distribution))


def _format_pins(distribution: Distribution) -> list[str]:
    """Return the line that pins `distribution`, and one for any Python that it does not support."""
    name = distribution.name
    version = distribution.version.partition("+")[0]
    match = re.search(r">= ?3\.(\d+)", distribution.metadata["Requires-Python"] or "")
    if not match or int(match[1]) <= 10:
        return [f"{name}=={version}\n"]
    # An older Python gets the last release that supports it, which no longer changes.
    if name in _PYTHON_3_10_VERSIONS:
        older_specifier = f"=={_PYTHON_3_10_VERSIONS[name]}"
    else:
        older_specifier = f"<{version}"
    return [
        f'{name}=={version}; python_version >= "3.{match[1]}"\n',
        f'{name}{older_specifier}; python_version < "3.{match[1]}"\n',
    ]
