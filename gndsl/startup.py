"""Shortens the start and the end of a process of gndsl's own."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from gndsl.extras import needing_train
from gndsl_compiler.collector import collection_paused


@contextmanager
def lasting_imports() -> Iterator[None]:
    """Put a command's imports from the `train` extra inside this, before any user's code runs.

    The collector then never scans what they made. With torch, that would be a third of the time.
    """
    with needing_train(), collection_paused():
        yield
        if not gc.get_freeze_count():  # a program that runs many commands must free their garbage
            gc.freeze()
