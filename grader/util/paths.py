"""Locations of the installed package, its bundled course and its templates."""

from pathlib import Path

DATABASE_FILENAME = "record.sqlite"
SERVICE_DIRECTORY = ".service"  # in a data directory that has been served; it holds the lock
LEGACY_SERVICE_DATABASE = "service.sqlite"  # which release 0.2.0 kept in SERVICE_DIRECTORY

PACKAGE_DIRECTORY = Path(__file__).resolve().parent.parent
# A wheel has the course and the templates inside the package; a checkout has them beside it.
_WHEEL_DATA_DIRECTORY = PACKAGE_DIRECTORY / "_bundled"
BUNDLED_ROOT = _WHEEL_DATA_DIRECTORY if _WHEEL_DATA_DIRECTORY.is_dir() else PACKAGE_DIRECTORY.parent
TEMPLATE_DIRECTORY = BUNDLED_ROOT / "templates"
