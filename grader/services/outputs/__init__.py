"""Reports and files, which are all generated from the database."""
