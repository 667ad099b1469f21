"""Practice banks, the problems that are drawn from them, and mastery of outcomes."""
