"""Saving and restoring, written once for every part of an agent."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


def keyed(*same: str, **attributes: str) -> Mapping[str, str]:
    """Attributes by their keys in a checkpoint. Those in `same` are spelled as their keys are.

    Keys are part of the run format, and attributes are not: to rename one, write `key="name"`.
    """
    return {key: key for key in same} | attributes


class Checkpointable:
    """`saved` lists the attributes that change: arrays, numbers, generators and other parts."""

    saved: Mapping[str, str] = keyed()

    def state(self) -> Arrays:
        """The part as flat named arrays, ready for a safetensors file."""
        state: Arrays = {}
        for name, value in self._members():
            if isinstance(value, Checkpointable):
                state |= prefixed(name, value.state())
            elif isinstance(value, np.random.Generator):
                state[name] = json_array(value.bit_generator.state)
            else:
                state[name] = np.array(value)
        return state

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        for name, value in self._members():
            if isinstance(value, Checkpointable):
                value.restore(under(name, state))
            elif isinstance(value, np.random.Generator):
                value.bit_generator.state = json.loads(state[name].tobytes())
            elif isinstance(value, np.ndarray):
                value[...] = state[name]
            else:
                setattr(self, self.saved[name], state[name].item())

    def _members(self) -> Iterator[tuple[str, Any]]:
        return ((key, getattr(self, name)) for key, name in self.saved.items())


class SlotCheckpointable(Checkpointable):
    """A part with large arrays, named in `by_slot`, that fill from the front.

    Its state holds only what is filled, and without copying: write it out before the next step.
    """

    by_slot: Mapping[str, str]

    def slots_used(self) -> int:
        raise NotImplementedError

    def _slot_arrays(self) -> Arrays:
        return {key: getattr(self, name) for key, name in self.by_slot.items()}

    def state(self) -> Arrays:
        used = self.slots_used()
        return super().state() | {name: a[:used] for name, a in self._slot_arrays().items()}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        super().restore(state)
        for name, array in self._slot_arrays().items():
            array[: len(state[name])] = state[name]


def json_array(data: Any) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(data).encode(), np.uint8)


def prefixed(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    start = f"{prefix}."
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}
