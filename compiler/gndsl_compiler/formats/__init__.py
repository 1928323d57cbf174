"""Other tools' files, in and out. A format's module is imported only when it is asked for."""

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING

from gndsl_compiler.errors import FormatError, GndslError

if TYPE_CHECKING:
    from gndsl_compiler.targets.base import Target

__all__ = ["EXPORTS", "FormatError", "Tell", "export", "untold"]

# Takes a note: something that the user should know about a result.
Tell = Callable[[str], object]

# format -> the module here that defines `write(machine, tell)`
EXPORTS = {
    "rm": "rm_export",
    "pycrm": "pycrm_export",
    "hoa": "hoa.writing",
}


def untold(note: str) -> None:
    """The `Tell` of a caller that wants no notes."""


def export(model: "Target", format_name: str, tell: Tell = untold) -> str:
    """The `qrm` target as another tool's file."""
    from gndsl_compiler.formats.exporting import constant_machine
    from gndsl_compiler.semantics.symbolic_logic import TooLarge, node_limit

    if format_name not in EXPORTS:
        raise GndslError(f"there is no format `{format_name}`; choose from {', '.join(EXPORTS)}")
    writer = importlib.import_module(f"{__name__}.{EXPORTS[format_name]}")
    try:
        with node_limit():
            text: str = writer.write(constant_machine(model), tell)
    except (FormatError, TooLarge) as error:
        raise FormatError(
            f"net {model.name} cannot be written as `{format_name}`: {error}.\n"
            "  `--format json` has no such limit."
        ) from None
    return text
