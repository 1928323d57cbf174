"""Imports Miniworld on a machine that has no screen, and perhaps no OpenGL."""

import importlib
import os
import sys
import traceback
from functools import cache
from types import ModuleType
from typing import Any

from gndsl.extras import needing_train
from gndsl_compiler.errors import GndslError

INSTALL = (
    "sudo apt-get install libegl1 libgl1 libglu1-mesa libgl1-mesa-dri libfontconfig1 libfreetype6"
)


class MissingLibrariesError(GndslError):
    pass


def import_miniworld(draw: bool = True) -> None:
    """Call this before `import miniworld`. Each level then draws its own walls (see `sharing`).

    Without `draw`, missing system libraries are an error only once a level draws a frame.
    """
    problem = _import()
    if draw and problem:
        raise MissingLibrariesError(
            f"Drawing Miniworld needs OpenGL, which did not start ({problem}). "
            f"On Debian or Ubuntu, run:\n  {INSTALL}"
        )


def import_levels(module: str) -> None:
    """Import a user's module, which may or may not import Miniworld."""
    _configure()
    try:
        importlib.import_module(module)
    except Exception as error:
        frames = traceback.walk_tb(error.__traceback__)
        if not any(frame.f_globals.get("__name__") == "miniworld" for frame, _ in frames):
            raise
        import_miniworld(draw=False)  # this succeeds without OpenGL
        importlib.import_module(module)
    if "miniworld" in sys.modules:
        import_miniworld(draw=False)


def _configure() -> None:
    """Choose pyglet's options, unless the user has already started it with their own."""
    if "pyglet.gl" in sys.modules:
        return
    # Mesa's threads cost more than they save on frames this small.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    with needing_train():
        import pyglet

    pyglet.options["debug_gl"] = False
    if sys.platform == "linux":
        pyglet.options["headless"] = True


@cache
def _import() -> str | None:
    """Gives the reason why nothing can be drawn, if there is one."""
    _configure()
    problem = None
    try:
        importlib.import_module("pyglet.gl")
        importlib.import_module("pyglet.window")
    except Exception as error:  # each platform's layer of pyglet has errors of its own
        problem = str(error) or type(error).__name__
    with needing_train():
        if problem:
            _import_without_opengl()
        from gndsl.worlds.miniworld import sharing

    sharing.install()
    return problem


class _Inert(ModuleType):
    """Stands in for pyglet and all that it makes. Only drawing depends on its answers."""

    width = height = 1

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self


def _import_without_opengl() -> None:
    real = sys.modules["pyglet"]
    sys.modules["pyglet"] = sys.modules["pyglet.gl"] = _Inert("pyglet")
    try:
        importlib.import_module("miniworld")
    finally:
        sys.modules["pyglet"] = real
        del sys.modules["pyglet.gl"]
