"""Stubs for the globals and modules that a notebook kernel provides."""

import sys
from types import ModuleType
from typing import Any

_STUBBED_MODULES = ("IPython", "IPython.core", "IPython.core.display", "IPython.display", "otter")
_EXPORTED_NAMES = ["display", "clear_output", "HTML", "Image", "Latex", "Markdown", "Math"]


class NullObject:
    """Accepts any call or attribute access. It replaces output-only objects, such as `display`."""

    def __call__(self, *arguments: Any, **options: Any) -> "NullObject":
        return self

    def __getattr__(self, name: str) -> "NullObject":
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __bool__(self) -> bool:
        return False


NOTEBOOK_GLOBALS = dict.fromkeys(["display", "get_ipython", "selfcheck"], NullObject())
NOTEBOOK_PACKAGES = ("IPython", "otter")


def install_ipython_stubs() -> None:
    """Register otter and IPython's display modules in `sys.modules`, with only NullObjects."""
    modules: dict[str, Any] = {name: ModuleType(name) for name in _STUBBED_MODULES}
    for module in modules.values():
        module.__getattr__ = NullObject().__getattr__
        module.__all__ = list(_EXPORTED_NAMES)
        module.__path__ = []
    modules["IPython"].version_info = (9, 0)
    modules["IPython"].display = modules["IPython.display"]
    sys.modules.update(modules)
