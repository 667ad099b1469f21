"""Detect a student's calls of the library functions that an exercise's `forbid` list names."""
