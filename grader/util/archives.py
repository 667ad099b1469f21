"""Reproducible zip archives: equal contents give equal bytes."""

import io
import stat
from collections.abc import Mapping
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from grader.util.safe_files import get_file_mode

_UNIX_SYSTEM_ID = 3


def build_zip(files: Mapping[str, bytes], compression: int = ZIP_DEFLATED) -> bytes:
    """Return a zip of `files`, keyed by path, with fixed timestamps and Unix permissions."""
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            write_zip_entry(archive, name, data, compression)
    return buffer.getvalue()


def write_zip_entry(
    archive: ZipFile, name: str, data: bytes, compression: int = ZIP_DEFLATED
) -> None:
    """Add `data` to `archive` as `name`, with a fixed timestamp and Unix permissions."""
    entry = ZipInfo(name)
    entry.create_system = _UNIX_SYSTEM_ID
    entry.external_attr = (stat.S_IFREG | get_file_mode(data)) << 16
    archive.writestr(entry, data, compression)
