"""The user's cache directories, which are safe to delete."""

import os

_APPLICATION_NAME = "linalg-grader"


def get_cache_directory(name: str) -> str:
    """Return the path of the cache called `name`. The directory is not created."""
    try:
        import platformdirs  # noqa: PLC0415 (optional: kits and bundles need only numpy)
    except ImportError:
        return os.path.join(os.path.expanduser("~"), ".cache", _APPLICATION_NAME, name)
    return os.path.join(platformdirs.user_cache_dir(_APPLICATION_NAME, appauthor=False), name)
