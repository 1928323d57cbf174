"""Keeps what users wrote from steering the terminal, or the shell that a command is pasted into."""

import os
import re
import shlex
from pathlib import Path

from gndsl_compiler import diagnostics


def one_line(text: str) -> str:
    """With escapes for control codes, and for the bytes of a file name that are not UTF-8."""
    return diagnostics.one_line(text).encode(errors="backslashreplace").decode()


def printable(text: str) -> str:
    """Line ends and tabs stay."""
    return re.sub(r"[^\n\t]+", lambda found: one_line(found[0]), text)


def command_line(*arguments: str | Path) -> str:
    """A `gndsl` command for a POSIX shell."""
    return " ".join(["gndsl", *map(_word, arguments)])


def _word(argument: str | Path) -> str:
    text = str(argument)
    if isinstance(argument, Path) and text.startswith("-"):
        text = f"./{text}"
    if one_line(text) == text:
        return shlex.quote(text)
    escaped = re.sub(rb"[^ -~]|['\\]", lambda found: b"\\%03o" % found[0][0], os.fsencode(text))
    return f"$'{escaped.decode()}'"
