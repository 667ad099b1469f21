"""A module that replaces otter in a student's notebook, so that its `check` cells still work."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any


def install_otter_module(selfcheck: Callable[..., None], exercise_ids: Mapping[str, str]) -> None:
    """Make `otter.Notebook().check(name)` call `selfcheck` with the id in `exercise_ids`."""

    def check_question(name: str) -> None:
        selfcheck(exercise_ids.get(Path(name).stem, name))

    def explain_export(*arguments: Any, **options: Any) -> None:
        print("There is nothing to export. Save the notebook, and hand in its .ipynb file.")

    def create_notebook(*arguments: Any, **options: Any) -> SimpleNamespace:
        return SimpleNamespace(
            check=check_question, check_all=selfcheck, export=explain_export, to_pdf=explain_export
        )

    module = ModuleType("otter")
    vars(module)["Notebook"] = create_notebook
    sys.modules["otter"] = module
