"""Read an instructor's source notebook or script: its exercises, tests, files and secrets.

Nothing here runs the source.
"""
