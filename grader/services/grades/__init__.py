"""Load records, keep the stored grades current, and apply overrides and policies."""
