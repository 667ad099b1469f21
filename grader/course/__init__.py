"""Load, validate, compile and verify a course's YAML specs and reference solutions."""
