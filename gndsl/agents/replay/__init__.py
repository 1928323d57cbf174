"""Stored experience, and the ways of relabelling it."""
