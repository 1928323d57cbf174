"""`gndsl new`: writes a starter spec."""

import os
from pathlib import Path
from typing import Any

import click

from gndsl.cli.env_options import env_options
from gndsl.cli.output import write_output
from gndsl.cli.starter import filled_spec, plain_spec
from gndsl_compiler.diagnostics import did_you_mean
from gndsl_compiler.errors import GndslError
from gndsl_compiler.model import check_file
from gndsl_compiler.resources import bundled


@click.command()
@click.argument("name")
@env_options
@click.option("--example", metavar="EXAMPLE", help="Copy a bundled example, such as two_keys.")
def command(
    name: str, env: str | None, env_args: dict[str, Any], labeller: str | None, example: str | None
) -> None:
    """Write a starter spec to NAME.gnet. An existing file is never overwritten.

    With --env, the spec reads that environment's facts, and trains as it stands.
    """
    if env is not None and example is not None:
        raise click.UsageError("Give --env or --example, not both.")
    if env is None and (env_args or labeller):
        raise click.UsageError("--env-arg and --labeller need --env.")
    if not name.replace("\\", "/").rpartition("/")[2].removesuffix(".gnet").strip(". "):
        raise click.UsageError("NAME must end in a file's name, as in `gndsl new tasks/fetch`.")
    path = Path(name if name.endswith(".gnet") else f"{name}.gnet")
    _refuse_existing(path)
    if example is not None:
        files = _example(example, path)
    elif env is not None:
        files = {path: filled_spec(path.stem, env, env_args, labeller)}
    else:
        files = {path: plain_spec(path.stem)}
    for file in files:
        _refuse_existing(file)
    for file, text in files.items():
        file.parent.mkdir(parents=True, exist_ok=True)
        write_output(text, file)
        click.echo(f"wrote {file}", err=True)


def _refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise GndslError(f"{path} already exists; choose another name or folder.")


def _example(example: str, path: Path) -> dict[Path, str]:
    """The example's text at `path`, and beside it each import that is not there yet."""
    folder = bundled("examples")
    found = sorted(folder.rglob("*.gnet"))
    known = {file.relative_to(folder).with_suffix("").as_posix(): file for file in found}
    source = known.get(example.removesuffix(".gnet").replace("-", "_"))
    if source is None:
        hint = did_you_mean(example, known) or ""
        message = f"there is no example `{example}`; {hint}".rstrip("; ")
        raise GndslError(f"{message}\nThe examples are {', '.join(known)}.")
    (_, text), *imported = check_file(source).sources.items()
    files = {path: text}
    for file, library in imported:
        copy = path.parent / Path(file).relative_to(source.parent)
        if copy == path:
            raise GndslError(f"the example imports a file called {copy.name}; choose another name.")
        if not copy.is_file() or copy.read_bytes() != library.encode():
            files[copy] = library
    return files
