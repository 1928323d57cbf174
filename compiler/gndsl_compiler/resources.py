"""Finds the folders that ship beside the code."""

from pathlib import Path
from typing import Literal


def bundled(folder: Literal["grammars", "examples", "docs/rules"]) -> Path:
    """A wheel holds the folder inside this package; a checkout holds it at the root."""
    package = Path(__file__).resolve().parent
    installed = package / folder
    return installed if installed.is_dir() else package.parents[1] / folder
