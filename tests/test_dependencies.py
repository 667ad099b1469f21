"""Every imported package is declared: a transitive dependency can vanish with any release."""

import ast
import sys
from functools import cache
from importlib.metadata import packages_distributions

import pytest
from packaging.utils import canonicalize_name

from tests.support import ROOT, read_requirements

RUNTIME_EXTRAS = ["course", "canvas", "web", "wasm"]


@cache
def get_distributions_by_module():
    # lti_consumer is optional, so it may not be installed.
    return {"lti_consumer": ["lti-consumer-xblock"], **packages_distributions()}


def list_imported_modules(path):
    """Yield the top-level name of each absolute import in the file `path`."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


@pytest.mark.parametrize(
    "directory, extras",
    [
        ("grader", RUNTIME_EXTRAS),
        ("solutions", ["course"]),
        ("tests", [*RUNTIME_EXTRAS, "test", "lti-test", "fuzz"]),
    ],
)
def test_every_package_that_is_imported_is_declared(directory, extras):
    declared = {canonicalize_name(requirement.name) for requirement in read_requirements(*extras)}
    modules = {
        name for path in (ROOT / directory).rglob("*.py") for name in list_imported_modules(path)
    }
    undeclared = {
        module
        for module in modules - sys.stdlib_module_names - {"grader", "tests"}
        if declared.isdisjoint(
            map(canonicalize_name, get_distributions_by_module().get(module, [module]))
        )
    }
    assert not undeclared
