"""Import what releases 0.1.0 and 0.2.0 stored, which was one assignment for each directory."""
