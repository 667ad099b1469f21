"""Grade answers by a rubric."""
