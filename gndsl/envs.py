"""Import this to register gndsl's own tasks in Gymnasium, as `gndsl/TwoKeys-v0` and so on."""

from typing import Any

from gndsl.worlds.adapter import Env
from gndsl.worlds.registry import Source


def make(env: str, **arguments: Any) -> Env:
    """A plain Gymnasium environment, by any name that `--env` takes."""
    return Source(env, arguments).make_plain()
