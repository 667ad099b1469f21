"""The portable backend: Python and numpy as WebAssembly, with no access to the host's files.

`worker` runs in the grader, `server` in a subprocess, and the `guest*` modules inside WebAssembly.
"""
