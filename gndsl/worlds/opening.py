"""Chooses where a world's environments run."""

import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

from gndsl.worlds.interface import Interface
from gndsl.worlds.registry import Source
from gndsl.worlds.workers import UnsendableError, WorkerWorld
from gndsl.worlds.world import Lanes, World
from gndsl_compiler.errors import GndslError
from gndsl_compiler.plan import Feature

log = logging.getLogger("gndsl")


def open_world(
    source: Source,
    space: Sequence[Feature],
    interface: Interface,
    waiting: Callable[[], AbstractContextManager[object]] = nullcontext,
) -> Lanes:
    """`waiting` is entered around each call of a slow simulator, and may raise to abandon it."""
    if interface.slow or interface.isolated:
        each = interface.isolated or interface.costs.very_slow
        try:
            return WorkerWorld(source, space, interface, interface.lanes if each else None, waiting)
        except UnsendableError as error:
            if interface.isolated:
                raise GndslError(
                    "Copies of this environment disturb one another in one process, so each needs "
                    f"its own. {error} Give `env` as an id, or as a function at the top of a "
                    "module that makes all that it needs."
                ) from error
            log.warning("%s It runs in this process, which is slower.", error)
    return World(source, space, interface, waiting if interface.slow else nullcontext)
