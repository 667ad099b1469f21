"""The cache directory, with platformdirs and, as in a kit, without it."""

import sys
from pathlib import Path

import pytest

from grader.util.cache import get_cache_directory


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME is a convention of Linux")
def test_xdg_cache_home_moves_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert Path(get_cache_directory("wasm")) == tmp_path / "linalg-grader/wasm"


def test_without_platformdirs_the_cache_is_in_the_home_directory(monkeypatch):
    monkeypatch.setitem(sys.modules, "platformdirs", None)
    assert Path(get_cache_directory("wasm")) == Path.home() / ".cache/linalg-grader/wasm"
