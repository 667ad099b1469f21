"""Read a gradebook export or a roster, and build the file that imports grades into the LMS."""

from grader.lms.files.gradebooks.gradebook import Gradebook, read_gradebook

__all__ = ["Gradebook", "read_gradebook"]
