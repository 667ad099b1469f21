"""Render grades as pages, tables and text."""
