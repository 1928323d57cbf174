"""Action values, in networks and in tables."""
