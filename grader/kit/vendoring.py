"""Select the grader's source files that kits and bundles carry, so that they need only numpy."""

import re

from grader.util.paths import PACKAGE_DIRECTORY

_COMMON_PATTERNS = ("__init__.py", "errors.py", "util/__init__.py", "model/**/*.py")
_UTIL_MODULE_REFERENCE = re.compile(rb"\bgrader\.util\.(\w+)")


def read_selfcheck_sources() -> dict[str, bytes]:
    """Return the source files of a kit's self-check, by paths that start with `grader/`."""
    return _read_sources("unsandboxed", ["kit/__init__.py", "kit/selfcheck/**/*.py"])


def read_autograder_sources(platform: str) -> dict[str, bytes]:
    """Return the source files of the bundle for `platform`, by paths that start with `grader/`."""
    lms_patterns = [f"lms/{module}.py" for module in ("__init__", "autograder", f"{platform}*")]
    gradebook_patterns = ["gradebook/__init__.py", "gradebook/withholding.py"]
    return _read_sources("linux", lms_patterns + gradebook_patterns)


def _read_sources(sandbox_backend: str, patterns: list[str]) -> dict[str, bytes]:
    """Return the model, the engine with one `sandbox_backend`, and the files matching `patterns`.

    Most of `util` needs other libraries, so only the modules that those files import are included.
    """
    sandbox_directory = PACKAGE_DIRECTORY / "engine" / "sandbox"
    engine_paths = (PACKAGE_DIRECTORY / "engine").rglob("*.py")
    pending = [path for path in engine_paths if sandbox_directory not in path.parent.parents]
    pending += (sandbox_directory / sandbox_backend).rglob("*.py")
    for pattern in (*_COMMON_PATTERNS, *patterns):
        pending += PACKAGE_DIRECTORY.glob(pattern)
    sources = {}
    while pending:
        path = pending.pop()
        name = path.relative_to(PACKAGE_DIRECTORY.parent).as_posix()
        if name not in sources:
            sources[name] = path.read_bytes()
            for module in _UTIL_MODULE_REFERENCE.findall(sources[name]):
                pending.append(PACKAGE_DIRECTORY / "util" / f"{module.decode()}.py")
    return dict(sorted(sources.items()))
