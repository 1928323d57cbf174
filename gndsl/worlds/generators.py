"""The process's global random generators, from which many environments draw.

Each reset seeds them. An environment that also draws as it steps gets streams of its own, so that
an episode depends on its seed alone, whatever the other lanes do.
"""

import pickle
import random
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
from numpy.random import get_bit_generator, set_bit_generator  # type: ignore[attr-defined]

Name = Literal["random", "numpy", "torch"]


def _torch() -> Any:
    """Its generator for the CPU, if anyone has imported it."""
    return getattr(sys.modules.get("torch"), "default_generator", None)


def seed_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if (torch := _torch()) is not None:
        torch.manual_seed(seed % 2**64)


def generator_states() -> dict[Name, Any]:
    """Values that differ once a generator has been drawn from."""
    numpy, torch = np.random.get_state(legacy=False), _torch()
    return {
        "random": random.getstate(),
        "numpy": pickle.dumps(numpy),
        "torch": None if torch is None else torch.get_state().numpy().tobytes(),
    }


@contextmanager
def keeping_generators() -> Iterator[None]:
    """Leaves the caller's generators as it found them."""
    python, numpy, torch = random.getstate(), np.random.get_state(legacy=False), _torch()
    bits, torch_state = get_bit_generator(), None if torch is None else torch.get_state()
    try:
        yield
    finally:
        random.setstate(python)
        set_bit_generator(bits)
        np.random.set_state(numpy)
        if torch is not None:
            torch.set_state(torch_state)


class Streams:
    """One environment's own states of the named generators, in force inside `with`."""

    def __init__(self, names: Collection[Name]) -> None:
        self._python = random.getstate() if "random" in names else None
        # Swapping numpy's bit generator is a hundred times as fast as copying its state.
        self._bits: Any = np.random.MT19937(0) if "numpy" in names else None
        self._torch = _torch().get_state() if "torch" in names and _torch() else None

    def _swap_bits(self) -> None:
        if self._bits is not None:
            bits, self._bits = self._bits, get_bit_generator()
            set_bit_generator(bits)

    def __enter__(self) -> None:
        self._swap_bits()
        if self._python is not None:
            random.setstate(self._python)
        if self._torch is not None:
            _torch().set_state(self._torch)

    def __exit__(self, *_: object) -> None:
        self._swap_bits()
        if self._python is not None:
            self._python = random.getstate()
        if self._torch is not None:
            self._torch = _torch().get_state()
