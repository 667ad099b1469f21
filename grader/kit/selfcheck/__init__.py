"""The check that students run on the practice cases. Kits carry it, so it needs only numpy."""
