"""Turns another tool's file into the text of a spec. Nothing in the file is ever run."""

import os
from collections.abc import Callable
from pathlib import Path

from pydantic import ValidationError

from gndsl_compiler.formats import (
    FormatError,
    Tell,
    goal_net_import,
    ltl,
    machine_spec,
    qrm_import,
    rm_import,
    spec_text,
    untold,
)
from gndsl_compiler.formats.hoa import reading as hoa_import
from gndsl_compiler.formats.hoa.syntax import is_hoa
from gndsl_compiler.formats.machine import Unmatched
from gndsl_compiler.formats.reading import MarkedError
from gndsl_compiler.json_text import parse_json
from gndsl_compiler.limits import FILE_BYTES
from gndsl_compiler.model import check_text
from gndsl_compiler.semantics.symbolic_logic import TooLarge, node_limit
from gndsl_compiler.syntax.lines import normalise

# JSON is mostly indentation, so it may be far larger than the spec that it becomes.
MAX_JSON_BYTES = 16 * FILE_BYTES


def import_file(
    path: str | os.PathLike[str],
    lint: machine_spec.Linter | None = None,
    tell: Tell = untold,
    unmatched: Unmatched | None = None,
) -> str:
    with Path(path).open("rb") as stream:
        data = stream.read(MAX_JSON_BYTES + 1)
    if len(data) > MAX_JSON_BYTES:
        raise FormatError(f"{path}: the file is larger than the limit of {MAX_JSON_BYTES:,} bytes")
    try:
        return import_text(data.decode("utf-8-sig"), os.fspath(path), lint, tell, unmatched)
    except UnicodeDecodeError:
        raise FormatError(f"{path}: the file is not UTF-8 text; save it as UTF-8") from None


def import_text(
    text: str,
    file: str = "imported",
    lint: machine_spec.Linter | None = None,
    tell: Tell = untold,
    unmatched: Unmatched | None = None,
) -> str:
    """Tells the format from the text, or a formula by its `.ltl`.

    A net that has no name there is named after `file`. `unmatched` says what a reward machine does
    on a step that matches no transition.
    """
    text, suffix = normalise(text), Path(file).suffix.lower()
    automaton, data = suffix == ".hoa" or is_hoa(text), text.lstrip().startswith("{")
    if not (suffix == ".ltl" or automaton or data):
        return _checked(file, "machine", lambda name: _from_text(text, name, unmatched, tell))
    if unmatched:
        raise FormatError(f"{file}: `--unmatched` is only for a reward machine's text")
    if suffix == ".ltl":
        return import_formula(text, file, tell)
    if automaton:
        return _checked(file, "automaton", lambda name: hoa_import.write(text, file, name, tell))
    return _checked(file, "machine", lambda name: _from_json(text, name, lint))


def import_formula(formula: str, file: str = "formula", tell: Tell = untold) -> str:
    """The spec for a formula of LTL. Its net is named after `file`, which errors name too."""
    return _checked(file, "formula", lambda name: ltl.write(normalise(formula), file, name, tell))


def _checked(file: str, what: str, convert: Callable[[str], str]) -> str:
    """What `convert` makes of the net's name, if it is a valid spec. Each refusal names `file`."""
    try:
        with node_limit():
            spec = convert(spec_text.camel_case(Path(file).stem, "Net"))
        if problems := check_text(spec).diagnostics:
            raise FormatError(f"it does not make a valid spec: {problems[0].message}")
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))[:200]
        raise FormatError(f"{file}: {place}{': ' * bool(place)}{first['msg']}") from None
    except TooLarge as error:
        raise FormatError(f"{file}: the {what} is too large: {error}") from None
    except MarkedError:
        raise
    except FormatError as error:
        place = f"{file}:{error.line}" if error.line else file
        raise FormatError(f"{place}: {error}", error.line) from None
    return spec


def _from_text(text: str, name: str, unmatched: Unmatched | None, tell: Tell) -> str:
    if len(text) > FILE_BYTES:
        raise FormatError(f"the file is larger than the limit of {FILE_BYTES:,} bytes")
    return machine_spec.write(rm_import.read(text, name, unmatched, tell))


def _from_json(text: str, name: str, lint: machine_spec.Linter | None) -> str:
    data = parse_json(text)
    target = data.get("target")
    if not isinstance(target, str):
        return goal_net_import.write(data, name)
    if target != "qrm":
        raise FormatError(f"of gndsl's targets only `qrm` can be imported, not {target[:20]!r}")
    return machine_spec.write(qrm_import.read(text), lint)
