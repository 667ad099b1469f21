"""The only code that shares a process with student code: it loads it, calls it and encodes values.

It has no access to expected values, and imports only numpy and the standard library.
"""
