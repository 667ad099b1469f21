"""The fuzz targets, by name.

Each takes a scratch directory, and returns a function that processes bytes and its seed inputs.
That function may raise only GraderError, and runs no fuzzed code in this process.
"""

from functools import partial
from importlib import import_module

NAMES_BY_MODULE = {
    "student_inputs": ["script", "notebook", "archive", "several", "log", "markdown"],
    "staff_inputs": ["download", "metadata", "gradebook", "spec", "overrides", "results"],
    "typed_answers": ["mathematics"],
    "web_forms": ["forms"],
}


def create_target(module_name, target_name, directory):
    """Import `module_name`, and return its target `target_name`, set up in `directory`.

    The import is deferred because atheris instruments only what is imported after it starts.
    """
    module = import_module(f"tests.fuzz.{module_name}")
    return getattr(module, f"create_{target_name}_target")(directory)


TARGETS = {
    target_name: partial(create_target, module_name, target_name)
    for module_name, target_names in NAMES_BY_MODULE.items()
    for target_name in target_names
}
