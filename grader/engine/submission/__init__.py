"""Parse an upload (scripts, notebooks, directories and zips) into a `Submission`."""
