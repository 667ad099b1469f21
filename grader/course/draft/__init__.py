"""`grader new --from`: write the specs for an instructor's notebook or script."""
