"""All code that reads what an earlier release stored, and the schema's Alembic revisions."""
