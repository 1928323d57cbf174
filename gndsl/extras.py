"""Says what to install when an optional part is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from gndsl_compiler.errors import GndslError

TRAIN_PACKAGES = (
    "cloudpickle",
    "filelock",
    "gymnasium",
    "jinja2",
    "matplotlib",
    "minigrid",
    "miniworld",
    "numpy",
    "pyglet",
    "PIL",
    "rich",
    "safetensors",
    "scipy",
    "tensorboardX",
    "torch",
)


class MissingExtraError(GndslError, ImportError):
    pass


@contextmanager
def needing_train() -> Iterator[None]:
    """Put the imports that need the `train` extra inside this."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in TRAIN_PACKAGES:
            raise
        raise MissingExtraError(
            f"This needs {package}, which comes with gndsl's `train` extra. "
            'In a clone of gndsl, run: pip install ".[train]"'
        ) from error


@contextmanager
def needing(extra: str, what: str) -> Iterator[None]:
    """Put the imports of a simulator that has an extra of its own inside this."""
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {what}, which comes with gndsl's `{extra}` extra ({error}). "
            f'In a clone of gndsl, run: pip install ".[train,{extra}]"'
        ) from error
