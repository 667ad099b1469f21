"""Read, evaluate and typeset typed mathematics. Text is parsed, and never executed."""
