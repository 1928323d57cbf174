"""The lines of a trace, of which two kinds say what an environment would: a reset, and an end."""

from collections.abc import Mapping
from typing import Any

from gndsl_compiler.semantics.progress import Progress, StepResult
from gndsl_compiler.semantics.values import FeatureError

# No feature can have these names.
RESET, TERMINATED = "$reset", "$terminated"


def play_line(progress: Progress, line: Mapping[str, Any], first: bool) -> StepResult | None:
    """Takes the line's step. A line that gives the state at reset takes none."""
    values = dict(line)
    reset, terminated = (values.pop(mark, False) for mark in (RESET, TERMINATED))
    if not isinstance(reset, bool) or not isinstance(terminated, bool):
        raise FeatureError(f"`{RESET}` and `{TERMINATED}` take true or false")
    if not reset:
        return progress.step_flat(progress.updated(values), terminated)
    if not first or terminated:
        raise FeatureError(f"only the first line can have `{RESET}`, and it takes no step")
    progress.reset_flat(progress.updated(values))
    return None
