"""Many copies of an environment, stepped together."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.worlds.adapter import Adapter
from gndsl.worlds.blame import blame
from gndsl.worlds.facts import Fact, Labelling
from gndsl.worlds.interface import Frames, Interface
from gndsl.worlds.registry import Source
from gndsl_compiler.errors import GndslError
from gndsl_compiler.plan import Feature

Reading = tuple[bytes, list[float], int]

SOLVED = Feature("<solved>", "bool", "<solved>")
"""Add this to a goal space to read whether the environment itself reports success."""


class Probe:
    """Reads one environment: its observation, its features and its idle actions."""

    def __init__(self, adapter: Adapter, space: Sequence[Feature]) -> None:
        self.adapter = adapter
        self._space = space
        self._label: Labelling | None = None
        self._earlier_reward = 0.0
        self._first_action = int(getattr(adapter.env.action_space, "start", 0))

    def begin(self, obs: Any, info: dict[str, Any]) -> Reading:
        adapter = self.adapter
        adapter.begin(obs, info)
        self._label = self._label or Labelling(self._space, self._fact)
        return adapter.observe(), self._label(at_reset=True), adapter.idle_actions()

    def advance(
        self, action: int, obs: Any, reward: Any, terminated: bool, info: dict[str, Any]
    ) -> Reading:
        adapter = self.adapter
        self._earlier_reward = adapter.reward
        adapter.advance(action + self._first_action, obs, reward, terminated, info)
        assert self._label is not None
        return adapter.observe(), self._label(), adapter.idle_actions()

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

    def env_action(self, action: int) -> int:
        return action + self._first_action

    def reset(self, seed: int) -> Reading:
        try:
            return self.begin(*self.adapter.reset_env(seed))
        except Exception as error:
            blame(error, f"a reset with seed {seed}")

    def step(self, action: int) -> tuple[Reading, bool, bool]:
        action_there = action + self._first_action
        try:
            obs, reward, terminated, truncated, info = self.adapter.env.step(action_there)
            return self.advance(action, obs, reward, terminated, info), terminated, truncated
        except Exception as error:
            blame(error, f"a step with action {action_there}")


class Packer:
    """Turns readings into arrays."""

    def __init__(self, interface: Interface) -> None:
        self._record = interface.record_type()
        self._bits = np.array(
            [0 if always else 1 << action for action, always in enumerate(interface.always_offered)]
        )

    def __call__(self, readings: Sequence[Reading]) -> Frames:
        records, features, idle = zip(*readings, strict=True)
        packed = bytearray().join(records)
        if len(packed) != len(records) * self._record.itemsize:
            raise GndslError("An observation does not have the shape that its space declares.")
        withheld = np.array(idle)[:, None] & self._bits != 0
        observation = np.frombuffer(packed, self._record)
        return Frames(observation, np.array(features, np.float64), ~withheld, withheld)


class World:
    """Each copy runs in a numbered lane. A call may name any of the lanes."""

    def __init__(self, source: Source, space: Sequence[Feature], interface: Interface) -> None:
        self.size = interface.lanes
        self._source = source
        self._space, self._interface = space, interface
        self._pack = Packer(interface)
        self._probes: dict[int, Probe] = {}
        self._orders: list[tuple[int, int]] = []

    def reset(
        self, lanes: NDArray[np.intp], seeds: Sequence[int]
    ) -> tuple[Frames, NDArray[np.intp]]:
        """Start an episode in each lane. Also gives each episode's time limit."""
        readings, limits = [], []
        for lane, seed in zip(lanes.tolist(), seeds, strict=True):
            new = lane not in self._probes
            if new:
                self._probes[lane] = Probe(self._source.make(), self._space)
                self._probes[lane].adapter.offer_as(self._interface)
            probe = self._probes[lane]
            readings.append(probe.reset(seed))
            limits.append(probe.adapter.time_limit())
            if new:
                probe.adapter.hasten()
        return self._pack(readings), np.array(limits)

    def send(self, lanes: NDArray[np.intp], actions: NDArray[np.intp]) -> None:
        """Start one action in each lane. The caller may do other work before `receive`."""
        self._orders = list(zip(lanes.tolist(), actions.tolist(), strict=True))

    def receive(self) -> tuple[Frames, NDArray[np.bool_], NDArray[np.bool_]]:
        """The frames after the actions sent, and which lanes terminated and were truncated."""
        probes = self._probes
        steps = [probes[lane].step(action) for lane, action in self._orders]
        readings, terminated, truncated = zip(*steps, strict=True)
        return self._pack(readings), np.array(terminated, bool), np.array(truncated, bool)

    def close(self) -> None:
        for probe in self._probes.values():
            probe.adapter.close()
