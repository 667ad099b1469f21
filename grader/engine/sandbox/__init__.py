"""Start, isolate, limit and replace the processes that run student code."""
