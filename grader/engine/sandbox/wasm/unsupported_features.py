"""Decide whether student code needed a feature that only the native backends support."""

import sys
from importlib.util import find_spec

from grader.engine.sandbox.process import ProcessConfig
from grader.engine.sandbox.wasm.layout import UnsupportedFeature

# These need a display or another process, so they work in no sandbox.
_NEVER_SUPPORTED_NAMES = (
    "tkinter",
    "_tkinter",
    "turtle",
    "_curses",
    "_multiprocessing",
    "_posixshmem",
    "fork",
)
# Fixed text, since the code that writes a report may have seen a hidden case.
_DESCRIPTIONS = {
    UnsupportedFeature.MODULE: "a module of the standard library",
    UnsupportedFeature.ATTRIBUTE: "a function of Python's or numpy's",
    UnsupportedFeature.OPERATION: "a feature of Python or numpy",
    UnsupportedFeature.FLOAT_ERRORS: "numpy's warnings or errors of overflow",
    UnsupportedFeature.THREADS: "threads that wait for one another",
    UnsupportedFeature.MEMORY: "more memory than 32 bits can address",
    UnsupportedFeature.CRASH: "something that crashes here",
}
_FEATURE_BY_VALUE = {feature.value: feature for feature in UnsupportedFeature}
_ALWAYS_ADDRESSABLE_MIB = 2048


def describe_unsupported_feature(
    reports: str, config: ProcessConfig, was_stopped: bool, has_crashed: bool
) -> str:
    """Return the first confirmed feature in `reports`, to complete "The code needs ...", or "".

    `reports` has one report per line, which student code may have forged. Threads count only if
    the guest `was_stopped` at a limit or `has_crashed`.
    """
    for report in reports.splitlines():
        value, *names = report.split(" ")
        feature = _FEATURE_BY_VALUE.get(value)
        if feature is UnsupportedFeature.MODULE and names and names[0] in config.packages:
            return f"the course's package {names[0]}"
        if feature is UnsupportedFeature.THREADS and (was_stopped or has_crashed):
            return _DESCRIPTIONS[feature]
        if feature and _is_supported_natively(feature, names, config):
            return _DESCRIPTIONS[feature]
    return _DESCRIPTIONS[UnsupportedFeature.CRASH] if has_crashed else ""


def _is_supported_natively(
    feature: UnsupportedFeature, names: list[str], config: ProcessConfig
) -> bool:
    """Return whether this interpreter, with `config`, has the `feature` that `names` identify.

    A misspelled name is the student's fault. Nothing is imported, as `names` are untrusted.
    """
    match feature, names:
        case UnsupportedFeature.MODULE, [name] if name in sys.stdlib_module_names:
            if name in _NEVER_SUPPORTED_NAMES:
                return False
            return sys.platform == "win32" or find_spec(name) is not None
        case UnsupportedFeature.ATTRIBUTE, [module_name, name] if module_name in sys.modules:
            return name not in _NEVER_SUPPORTED_NAMES and name in vars(sys.modules[module_name])
        case UnsupportedFeature.MEMORY, []:
            return config.memory_mib > _ALWAYS_ADDRESSABLE_MIB
    return feature in (UnsupportedFeature.OPERATION, UnsupportedFeature.FLOAT_ERRORS)
