"""Run an instructor's tests, in a process of the grader's own that runs no student code.

Each submission gets a new test process. So a test's random state, working directory and output
belong to it alone, and a value that makes a test hang is stopped like any other timeout.
"""
