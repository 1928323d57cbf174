"""A regular package, or the `tests` that opensimplex installs for Crafter would hide this one."""
