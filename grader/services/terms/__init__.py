"""End a term, keep it readable, and start the next one in the same data directory."""
