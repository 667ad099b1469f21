"""Read submitted files: decide whether they are one student's or a class's, and whose each is."""

from grader.lms.files.archives.downloads import parse_download
from grader.lms.files.archives.layouts import read_download
from grader.lms.files.archives.uploads import Download, Upload

__all__ = ["Download", "Upload", "parse_download", "read_download"]
