"""The source files that kits and bundles carry are complete, and need only numpy."""

import ast
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from grader.kit.vendoring import read_autograder_sources, read_selfcheck_sources
from grader.util.paths import PACKAGE_DIRECTORY
from grader.util.safe_files import write_generated_files

READERS = {
    "kit": read_selfcheck_sources,
    "gradescope": partial(read_autograder_sources, "gradescope"),
    "prairielearn": partial(read_autograder_sources, "prairielearn"),
}
# By importer: prefixes of the modules that it imports only on demand, and so may be absent.
OPTIONAL_IMPORTS = {
    "grader/__init__.py": ("grader/api.py",),
    "grader/engine/sandbox/pool.py": tuple(
        f"grader/engine/sandbox/{backend}/" for backend in ("linux", "unsandboxed", "wasm")
    ),
}
IMPORT_SCRIPT = """
import importlib, sys

directory, numpy_directory, *modules = sys.argv[1:]
sys.path[:0] = [directory, numpy_directory]
for module in modules:
    importlib.import_module(module)
"""


@pytest.fixture(params=READERS)
def sources(request):
    return READERS[request.param]()


def iter_imported_paths(source):
    """Yield the path of each module of the grader that `source` imports, at any depth."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
        else:
            continue
        for stem in (name.replace(".", "/") for name in names if name.startswith("grader.")):
            for path in (f"{stem}.py", f"{stem}/__init__.py"):
                if (PACKAGE_DIRECTORY.parent / path).is_file():
                    yield path


def test_every_imported_module_is_vendored(sources):
    missing = {
        (importer, path)
        for importer, source in sources.items()
        for path in iter_imported_paths(source)
        if path not in sources and not path.startswith(OPTIONAL_IMPORTS.get(importer, ()))
    }
    assert missing == set()


def test_every_vendored_module_imports_with_numpy_alone(sources, tmp_path):
    write_generated_files(tmp_path / "vendored", sources)
    site_directory = tmp_path / "site-packages"
    site_directory.mkdir()
    for path in Path(np.__file__).parent.parent.glob("numpy*"):
        (site_directory / path.name).symlink_to(path)
    modules = [
        path.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for path in sources
    ]
    # -I and -S leave only the standard library on the import path.
    command = [sys.executable, "-I", "-S", "-c", IMPORT_SCRIPT]
    process = subprocess.run(
        [*command, tmp_path / "vendored", site_directory, *modules], capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr


@pytest.mark.parametrize(
    "module", ["grader.kit.selfcheck.command", "grader.lms.gradescope", "grader.lms.prairielearn"]
)
def test_an_entry_point_does_not_import_numpy(module):
    script = f"import sys, {module}; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
