"""Crafter (Hafner 2022), on the real package."""
