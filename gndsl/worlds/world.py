"""Many copies of an environment, stepped together."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.worlds.adapter import Adapter
from gndsl.worlds.facts import Fact, Labelling
from gndsl.worlds.generators import Name, Streams, keeping_generators, seed_generators
from gndsl.worlds.interface import Frames, Interface
from gndsl.worlds.masks import KEY
from gndsl.worlds.registry import Source
from gndsl.worlds.user_errors import raise_user_error
from gndsl_compiler.errors import GndslError
from gndsl_compiler.plan import Feature

Bools = NDArray[np.bool_]
Reading = tuple[bytes, list[float], int, bytes]
"""The observation, the features, `Adapter.idle_actions` and what `MaskReader` gives."""

_SHARED_STREAMS = nullcontext()

SOLVED = Feature("<solved>", "bool", "<solved>")
"""Add this to a goal space to read whether the environment itself reports success."""


class Probe:
    """Reads one environment. `generators` names the global ones that it needs streams of."""

    def __init__(
        self, adapter: Adapter, space: Sequence[Feature], generators: Collection[Name] = ()
    ) -> None:
        self.adapter = adapter
        self.env_action = adapter.actions.env_action
        """From an agent's action to a member of the environment's action space."""
        self.stuck = False
        """Whether no action is legal, which ends the episode."""
        self._space = space
        self._label: Callable[..., list[float]] | None = None
        self._earlier_reward = 0.0
        self._streams = Streams(generators) if generators else None
        self._always_masked = adapter.masks.beyond_info
        self._nothing_legal = bytes(adapter.actions.width if adapter.actions.maskable else 1)

    def begin(self, obs: Any, info: dict[str, Any]) -> Reading:
        adapter = self.adapter
        adapter.begin(obs, info)
        # A bound method is called more quickly than its object.
        self._label = self._label or Labelling(self._space, self._fact).__call__
        mask, self.stuck = adapter.masks(obs, info), False
        if mask == self._nothing_legal:
            raise GndslError(
                "The action mask allows no action after a reset. It must be true where an action "
                "is legal."
            )
        return adapter.observe(), self._label(at_reset=True), adapter.idle_actions(), mask

    def advance(
        self, action: Any, obs: Any, reward: Any, terminated: bool, info: dict[str, Any]
    ) -> Reading:
        """`action` is the one that the environment was given."""
        adapter = self.adapter
        self._earlier_reward = adapter.reward
        adapter.advance(action, obs, reward, terminated, info)
        assert self._label is not None
        mask = b""
        if KEY in info or self._always_masked:
            mask = adapter.masks(obs, info)
            self.stuck = mask == self._nothing_legal
        return adapter.observe(), self._label(), adapter.idle_actions(), mask

    def _fact(self, name: str) -> Fact:
        return Fact(self._solved, "bool") if name == SOLVED.fact else self.adapter.fact(name)

    def _solved(self) -> bool:
        adapter = self.adapter
        if "is_success" in adapter.info:
            return bool(np.all(adapter.info["is_success"]))
        if not (adapter.terminated and isinstance(adapter.reward, Real)):
            return False
        # A reward that every step pays, as CartPole's does, is no prize.
        return bool(adapter.reward > 0 and adapter.reward != self._earlier_reward)

    def reset(self, seed: int) -> Reading:
        try:
            with self._streams or _SHARED_STREAMS:
                return self.begin(*self.adapter.reset_env(seed))
        except Exception as error:
            raise_user_error(error, f"a reset with seed {seed}")

    def step(self, action: int) -> tuple[Reading, bool, bool]:
        action_there, streams = self.env_action(action), self._streams
        if streams:  # a `with` would slow every fast world
            streams.__enter__()
        try:
            obs, reward, terminated, truncated, info = self.adapter.env.step(action_there)
            reading = self.advance(action_there, obs, reward, terminated, info)
        except Exception as error:
            raise_user_error(error, f"a step with action {action_there}")
        finally:
            if streams:
                streams.__exit__()
        return reading, terminated or (self.stuck and not truncated), truncated


class Packer:
    """Turns readings into arrays."""

    def __init__(self, interface: Interface) -> None:
        self._record = interface.record_type()
        self._bits = np.array(
            [0 if always else 1 << action for action, always in enumerate(interface.always_offered)]
        )

    def __call__(self, readings: Sequence[Reading]) -> Frames:
        records, features, idle, masks = zip(*readings, strict=True)
        packed = bytearray().join(records)
        if len(packed) != len(records) * self._record.itemsize:
            raise GndslError("An observation does not have the shape that its space declares.")
        withheld = np.array(idle)[:, None] & self._bits != 0
        offered = ~withheld
        if any(masks):
            offered, withheld = self._apply(masks, withheld)
        observation = np.frombuffer(packed, self._record)
        shape = len(features), len(features[0])
        flat = np.fromiter(chain.from_iterable(features), np.float64, shape[0] * shape[1])
        return Frames(observation, flat.reshape(shape), offered, withheld)

    def _apply(self, masks: Sequence[bytes], idle: Bools) -> tuple[Bools, Bools]:
        """The actions to offer, and the legal ones that are withheld."""
        nothing, every = bytes(len(self._bits)), b"\1" * len(self._bits)
        if nothing in masks or b"" in masks:  # with no legal action, nothing will be played
            masks = [mask if mask and mask != nothing else every for mask in masks]
        legal = np.frombuffer(b"".join(masks), np.uint8).reshape(idle.shape) != 0
        if idle.any():
            idle = idle & legal & (legal & ~idle).any(axis=1, keepdims=True)
        return legal & ~idle, idle


class Lanes(ABC):
    """Each copy of an environment runs in a numbered lane. A call may name any of the lanes."""

    size: int

    @abstractmethod
    def reset(
        self, lanes: NDArray[np.intp], seeds: Sequence[int]
    ) -> tuple[Frames, NDArray[np.intp]]:
        """Start an episode in each lane. Also gives each episode's time limit."""

    @abstractmethod
    def send(self, lanes: NDArray[np.intp], actions: NDArray[np.intp]) -> None:
        """Start one action in each lane. The caller may do other work before `receive`."""

    @abstractmethod
    def receive(self) -> tuple[Frames, Bools, Bools]:
        """The frames after the actions sent, and which lanes terminated and were truncated."""

    @abstractmethod
    def close(self) -> None: ...


class World(Lanes):
    """Lanes in this process. Until it is closed, the global random generators are theirs."""

    def __init__(
        self,
        source: Source,
        space: Sequence[Feature],
        interface: Interface,
        waiting: Callable[[], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        self.size = interface.lanes
        self._source, self._waiting = source, waiting
        self._space, self._interface = space, interface
        self._pack = Packer(interface)
        self._probes: dict[int, Probe] = {}
        self._orders: list[tuple[int, int]] = []
        self._closing = ExitStack()

    def _open(self, seed: int) -> Probe:
        if not self._probes:
            self._closing.enter_context(keeping_generators())
        seed_generators(seed)
        adapter = self._source.make()
        self._closing.callback(adapter.close)
        adapter.offer_as(self._interface)
        return Probe(adapter, self._space, self._interface.generators)

    def reset(
        self, lanes: NDArray[np.intp], seeds: Sequence[int]
    ) -> tuple[Frames, NDArray[np.intp]]:
        readings, limits = [], []
        with self._waiting():
            for lane, seed in zip(lanes.tolist(), map(int, seeds), strict=True):
                new = lane not in self._probes
                if new:
                    self._probes[lane] = self._open(seed)
                probe = self._probes[lane]
                readings.append(probe.reset(seed))
                limits.append(probe.adapter.time_limit())
                if new:
                    probe.adapter.hasten()
        return self._pack(readings), np.array(limits)

    def send(self, lanes: NDArray[np.intp], actions: NDArray[np.intp]) -> None:
        self._orders = list(zip(lanes.tolist(), actions.tolist(), strict=True))

    def receive(self) -> tuple[Frames, Bools, Bools]:
        probes = self._probes
        with self._waiting():
            steps = [probes[lane].step(action) for lane, action in self._orders]
        readings, terminated, truncated = zip(*steps, strict=True)
        return self._pack(readings), np.array(terminated, bool), np.array(truncated, bool)

    def step(
        self, lanes: NDArray[np.intp], actions: NDArray[np.intp]
    ) -> tuple[Frames, Bools, Bools]:
        self.send(lanes, actions)
        return self.receive()

    def close(self) -> None:
        self._closing.close()
