"""Reports what a user's own code raised, with no traceback."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from gndsl_compiler.errors import GndslError

OLD_GYM = (
    "Port it to `gymnasium.Env`, or wrap it in `shimmy.GymV21CompatibilityV0(env=...)` "
    "(`GymV26CompatibilityV0` for gym 0.26)."
)

# Python's own words are the only trace, since a wrapper may be the first to meet the old API.
_CURES = {
    r"not enough values to unpack \(expected 5, got 4\)": (
        "`step` returns four values, as in the old `gym`. Gymnasium needs five: "
        "`return obs, reward, terminated, truncated, info`."
    ),
    r"reset\(\) got an unexpected keyword argument '(seed|options)'": (
        "`reset` is written as in the old `gym`. Gymnasium needs "
        "`def reset(self, *, seed=None, options=None)`, which returns `obs, info`."
    ),
}


def raise_user_error(error: Exception, when: str) -> NoReturn:
    """An environment or a labeller may raise anything. Say what, and where."""
    if isinstance(error, GndslError):
        raise error
    for symptom, cure in _CURES.items():
        if re.search(symptom, str(error)):
            raise GndslError(f"The environment's {cure}") from error
    frame = traceback.extract_tb(error.__traceback__)[-1]
    # cloudpickle drops the file name of a function that it sends to another process.
    home = f"`{frame.name}`" if frame.filename.startswith("<") else frame.filename
    # A syntax error's own text has its place, and its frame is the importer's.
    place = "" if isinstance(error, SyntaxError) else f" ({home}, line {frame.lineno})"
    raise GndslError(
        f"In {when}, the environment or its labeller raised {type(error).__name__}: {error}{place}."
    ) from error


@contextmanager
def reporting_user_errors(when: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise_user_error(error, when)
