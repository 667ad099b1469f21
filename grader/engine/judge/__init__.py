"""Decide the status and score of each exercise, as typed verdicts.

This package does no I/O and runs no student code. `grader.engine.diagnosis` turns verdicts into
feedback, and is never imported from here.
"""
