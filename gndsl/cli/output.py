"""Where a command's result goes: to standard output, or whole into a file."""

import re
from collections.abc import Iterable
from pathlib import Path

import click

from gndsl.cli.terminal import one_line
from gndsl.files import replace_file
from gndsl_compiler.errors import GndslError

# The type of an `--output` option.
OUTPUT_PATH = click.Path(dir_okay=False, readable=False, allow_dash=True, path_type=Path)
FORCE_OPTION = click.option(
    "--force", is_flag=True, help="Let --output replace a file that gndsl did not write."
)

# How the files of `compile` and `graph` begin: a target, a schema, the exports, and the diagrams.
_OWN_OPENING = re.compile(
    rb"""\{\s*"target":\ "\w+",\s*"version": | \{\s*"\$defs":\ \{\s*"[A-Z]
    | 0\ \#\ initial\ state; | "{3}[^\n]*written\ by\ gndsl | HOA:\ v1\s+tool:\ "gndsl"
    | digraph\ "[^\n]*\s+graph\ \[rankdir= | flowchart\ LR\s+n0\W
    | <\?xml.*Generated\ by\ graphviz | \x89PNG | \Z""",
    re.VERBOSE | re.DOTALL,
)
_OPENING_BYTES = 1024


def spare_users_file(path: Path | None, force: bool) -> None:
    """Refuse an output that would replace anything but an earlier one, or an empty file."""
    if force or path is None or path == Path("-") or not path.is_file():
        return
    with path.open("rb") as stream:
        if not _OWN_OPENING.match(stream.read(_OPENING_BYTES)):
            raise GndslError(
                f"{path}: the file exists, and is no earlier output;"
                " choose another name, or pass --force."
            )


def tell(note: str) -> None:
    """Say something about the result, on standard error."""
    click.echo(f"note: {one_line(note)}", err=True)


def write_output(content: str | bytes, path: Path | None, *, inputs: Iterable[Path] = ()) -> None:
    """Write to `path`, or to standard output if it is None or `-`. Text is written as UTF-8.

    The file is replaced only once all of it is written, and never if it is one of `inputs`.
    """
    data = content.encode() if isinstance(content, str) else content
    if path is None or path == Path("-"):
        click.echo(data, nl=False)
        return
    if path.exists() and any(path.samefile(source) for source in inputs):
        raise GndslError(f"{path}: this file is an input; choose another name for the output.")
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # a pipe or a device must not be replaced by a file
        else:
            replace_file(path.resolve(), data)
    except OSError as error:
        raise GndslError(f"{path}: cannot write the file: {error.strerror}.") from error
