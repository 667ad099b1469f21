"""Scores and feedback in the forms that each LMS imports in bulk. Nothing here reads a database."""
