"""`gndsl trace`: steps a spec through recorded feature values."""

import json
from typing import Any

import click

from gndsl_compiler.errors import GndslError
from gndsl_compiler.json_text import parse_json
from gndsl_compiler.limits import FILE_BYTES
from gndsl_compiler.model import load_net
from gndsl_compiler.semantics.trace_lines import play_line

_FORM = 'write one object a line, such as {"has_key": true}'


@click.command()
@click.argument("spec", type=click.Path())
@click.argument("steps", type=click.Path(allow_dash=True))
def command(spec: str, steps: str) -> None:
    """Step SPEC through STEPS, a file with one JSON object of feature values a line.

    Features keep their values from line to line, and null is absent. Each step prints
    {achieved, next, reward, status}, until the episode ends. STEPS may be - for standard input.
    """
    progress, name = load_net(spec).start(), "<stdin>" if steps == "-" else steps
    first, stepped = True, False
    with click.open_file(steps, encoding="utf-8-sig") as file:
        try:
            for number, line in enumerate(iter(lambda: file.readline(FILE_BYTES + 1), ""), 1):
                try:
                    if len(line) > FILE_BYTES:
                        raise GndslError(f"the line passes the limit of {FILE_BYTES:,} characters")
                    if not line.strip():
                        continue
                    result = play_line(progress, _features(line.rstrip()), first)
                except GndslError as error:
                    raise GndslError(f"{name}:{number}: {error}") from None
                first = False
                if result is None:
                    continue
                stepped = True
                click.echo(json.dumps(result._asdict()))
                if result.status != "running":
                    break
        except UnicodeDecodeError:
            raise GndslError(f"{name}: the file is not UTF-8 text; save it as UTF-8") from None
    if not stepped:
        click.echo(f"{name}: the trace has no steps; {_FORM}", err=True)


def _features(line: str) -> dict[str, Any]:
    # The first line of one JSON list of steps would get advice about its last comma.
    features = None if line.lstrip().startswith("[") else parse_json(line, otherwise=_FORM)
    if not isinstance(features, dict):
        raise GndslError(_FORM)
    return features
