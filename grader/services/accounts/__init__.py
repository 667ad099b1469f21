"""Users, their identities and roles, rosters, sections, and who has which version."""
