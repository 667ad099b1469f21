"""A command's module is imported only when the command runs."""

import subprocess
import sys

import pytest

from grader.cli import main
from grader.cli.commands import load_command
from grader.cli.parser import build_parser


def list_imported_modules(statement):
    """Return the names of the modules that a new interpreter has after running `statement`."""
    program = f"import sys; {statement}; print(*sys.modules)"
    return subprocess.check_output([sys.executable, "-c", program], text=True).split()


def test_every_command_has_a_module():
    (subparsers,) = (action for action in build_parser()._actions if action.dest == "command")
    for name in subparsers.choices:
        assert callable(load_command(name).run_command)


def test_building_the_parser_imports_no_command():
    modules = list_imported_modules("import grader.cli; grader.cli.build_parser()")
    assert [name for name in modules if name.startswith("grader.cli.commands.")] == []
    assert "numpy" not in modules


def test_the_grade_command_can_start_its_sandbox_before_numpy_is_imported():
    assert "numpy" not in list_imported_modules("import grader.cli.commands.grade")


def test_a_missing_extra_is_refused_with_its_name(monkeypatch, capsys):
    def raise_not_found(module_name):
        raise ModuleNotFoundError(name="flask")

    monkeypatch.setattr("grader.cli.commands.import_module", raise_not_found)
    assert main(["serve"]) == 2
    assert '".[web]"' in capsys.readouterr().err
    with pytest.raises(ModuleNotFoundError):
        main(["schema"])
