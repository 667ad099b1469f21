"""The stored formats: the rows of the SQLite files, and the readers of older data."""
