"""The files that an LMS exports, and those that it imports."""
