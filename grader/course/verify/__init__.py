"""Verify that exercises accept every correct answer and reject the incorrect ones."""
