"""Bundled tasks that need no simulator."""
