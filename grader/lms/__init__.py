"""Integrations with learning management systems: autograder bundles and Canvas's API."""
