"""General helpers that know nothing of courses or grades."""
