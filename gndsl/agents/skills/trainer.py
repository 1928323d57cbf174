"""Teaches the skills from replay, with a fresh task for most of the steps that it draws."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.base import Attempts
from gndsl.agents.experience import Experience, Trainer
from gndsl.agents.skills.drawing import TaskDraw, judge
from gndsl.agents.skills.policies import Practice, SkillsPolicy
from gndsl.agents.skills.remembering import MemoryTrainer
from gndsl.agents.skills.values import REACH, Tasks
from gndsl.agents.values.base import Transitions
from gndsl.checkpointable import SlotCheckpointable, keyed
from gndsl.mdp.literals import as_sets
from gndsl.mdp.product import Ending, Floats, Ints, ProductState, Step

OWN_TASK = 0.3
EVENTFUL = 0.2
"""The shares of a batch that keep the task that was pursued, and that come from the steps on
which the label changed (hindsight; Andrychowicz et al., 2017)."""
MOST_CHANGES = 1 << 15
REFRESH_FRAMES = 2048
PACE_MEMORY = 500


class SkillsTrainer(Trainer, SlotCheckpointable):
    saved = keyed(
        "skills", debt="_debt", changes="_changes", changed="_changed", refreshed="_refreshed"
    )
    by_slot = keyed(pursued="_pursued")

    def __init__(
        self,
        policy: SkillsPolicy,
        experience: Experience,
        draw: TaskDraw,
        memory: MemoryTrainer | None = None,
    ) -> None:
        self._frames = memory.recalled if memory else experience.replay.states
        self._policy, self._experience, self._draw = policy, experience, draw
        self.skills, self._replay = policy.skills, experience.replay
        self._labels = self.skills.vocabulary.labels
        self._pursued = np.zeros((self._replay.slots, (policy.pursued[0].size + 7) // 8), np.uint8)
        self._changes = np.zeros((MOST_CHANGES, 3), np.intp)
        """A ring of steps: the lane, the time, and a hash of the label that followed."""
        self._just_changed = np.zeros(len(experience.steps), bool)
        self._held = np.zeros((len(experience.steps), self.skills.vocabulary.size), bool)
        self._changed = self._refreshed = 0
        self._debt = 0.0
        self._evenly: Floats = np.zeros(0)

    def slots_used(self) -> int:
        return self._replay.slots_used()

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        super().restore(state)
        self._refreshed = 0
        self._draw.refresh()

    def begin(self, lanes: Ints) -> None:
        replay = self._replay
        rows = replay.frames.rows[replay.slot(lanes, replay.written[lanes] - 1)]
        self._held[lanes] = self._labels(rows)
        self.skills.effects.begin(self._held[lanes])
        self._just_changed[lanes] = False

    def calibrate(self, sample: ProductState) -> None:
        self.skills.encoder.calibrate(sample)

    def remember(self, lanes: Ints, before: ProductState, actions: Ints, step: Step) -> None:
        times = self._replay.written[lanes] - 2
        tasks = self._policy.pursued[lanes].reshape(len(lanes), -1)
        self._pursued[self._replay.slot(lanes, times)] = np.packbits(tasks, axis=1)
        was, now = self._labels(before.rows), self._labels(step.after.rows)
        changed = (was != now).any(axis=1)
        if len(at := np.flatnonzero(changed)):
            first = np.asarray((now[at] & ~self._held[lanes[at]]).any(axis=1))
            prompt = self._just_changed[lanes[at]]
            self.skills.effects.count(was[at], now[at], step.terminated[at], prompt, first)
            self._held[lanes] |= now
            kinds = list(map(hash, as_sets(now[at])))
            places = (self._changed + np.arange(len(at))) % MOST_CHANGES
            self._changes[places] = np.column_stack([lanes[at], times[at], kinds])
            self._changed += len(at)
        self._just_changed[lanes] = changed

    def finish(self, lanes: Ints, before: ProductState, step: Step, attempts: Attempts) -> None:
        exploration, skills = self._experience.exploration, self.skills
        reached = attempts.progressed[attempts.over]
        counted = reached | (step.ending[attempts.over] != Ending.TIMED_OUT)
        counted |= attempts.steps >= skills.vocabulary.task.interface.reach
        for option, done in zip(attempts.options[counted], reached[counted], strict=True):
            exploration.record(0, int(option), bool(done))
        for steps in attempts.steps[reached].tolist():
            skills.pace += (steps - skills.pace) / PACE_MEMORY
        if len(over := lanes[attempts.over]):
            self._experience.epsilon[over] = exploration.epsilon(0 * over, attempts.options)

    def update(self, new_frames: int) -> None:
        experience, settings = self._experience, self._experience.settings
        if experience.frames >= self._refreshed:
            self._refreshed = experience.frames + max(REFRESH_FRAMES, experience.frames // 20)
            self._refresh()
        updates = experience.updates_per_sample
        self._debt += new_frames / settings.frames_per_update
        while self._debt >= updates:
            self._debt -= updates
            lanes, times, tasks = self._sample(updates * settings.batch)
            if len(lanes):
                self.skills.q.learn(self.transitions(lanes, times, tasks), settings.batch)

    def _stored_changes(self) -> Ints:
        """The places in the ring whose steps replay still holds."""
        lanes, times, _ = self._changes[: self._changed].T
        return np.flatnonzero(times >= self._replay.written[lanes] - self._replay.length)

    def _refresh(self) -> None:
        """Labels share the arrivals and the eventful steps evenly, however rare they are."""
        if len(stored := self._stored_changes()):
            lanes, times, kinds = self._changes[stored].T
            _, kind, counts = np.unique(kinds, return_inverse=True, return_counts=True)
            weights = np.zeros(min(self._changed, MOST_CHANGES))
            weights[stored] = 1 / counts[kind]
            self._evenly = weights.cumsum()
            if isinstance(self._policy, Practice):  # one plan visits too few places
                self._keep_arrivals(lanes, times, weights[stored])
        self.skills.version += 1
        self._draw.refresh()

    def _keep_arrivals(self, lanes: Ints, times: Ints, weights: Floats) -> None:
        """By weighted sampling without replacement (Efraimidis and Spirakis, 2006)."""
        replay, arrivals = self._replay, self.skills.arrivals
        keys = self._experience.rng.exponential(size=len(weights)) / weights
        going = ~replay.terminated[replay.slot(lanes, times + 1)]
        if len(kept := np.flatnonzero(going)[keys[going].argsort()[: arrivals.capacity]]):
            frames = self._frames(lanes[kept], times[kept] + 1)
            earlier = replay.frames.rows[replay.slot(lanes[kept], times[kept])]
            arrivals.keep(frames, self._labels(frames.rows) & ~self._labels(earlier))

    def _sample(self, n: int) -> tuple[Ints, Ints, Tasks]:
        replay, rng = self._replay, self._experience.rng
        lanes, times = replay.draw_steps(rng, n)
        kinds = rng.random(len(lanes))
        eventful = (kinds < EVENTFUL) & bool(len(self._evenly))
        if len(at := np.flatnonzero(eventful)):
            drawn = self._evenly.searchsorted(rng.random(len(at)) * self._evenly[-1])
            lane, time, _ = self._changes[drawn].T
            eventful[at] = stored = time >= replay.written[lane] - replay.length
            lanes[at[stored]], times[at[stored]] = lane[stored], time[stored]
        slots = replay.slot(lanes, times)
        rows = replay.frames.rows[slots], replay.frames.rows[replay.slot(lanes, times + 1)]
        tasks = self._draw.to_learn(self._labels(rows[0]), self._labels(rows[1]), eventful)
        own = np.flatnonzero(kinds > 1 - OWN_TASK)
        pursued = np.unpackbits(
            self._pursued[slots[own]], axis=1, count=self._policy.pursued[0].size
        )
        pursued = pursued.reshape(len(own), *tasks.shape[1:])
        # A task that was pursued alone keeps the later stages that were drawn for its step.
        staged = pursued[:, 1:, REACH].any(axis=(1, 2)) | ~pursued[:, 0, REACH].any(axis=1)
        tasks[own, 0], tasks[own[staged]] = pursued[:, 0], pursued[staged]
        return lanes, times, tasks

    def transitions(self, lanes: Ints, times: Ints, tasks: Tasks) -> Transitions:
        """The last stage pays one step's discount, so that a task of d steps is worth its power."""
        replay, skills = self._replay, self.skills
        before, after = self._frames(lanes, times), self._frames(lanes, times + 1)
        ended = replay.terminated[replay.slot(lanes, times + 1)]
        reached, spoilt = judge(tasks, self._labels(after.rows))
        rest = tasks.copy()
        rest[reached] = np.pad(tasks[reached, 1:], ((0, 0), (0, 1), (0, 0), (0, 0)))
        done = reached & ~rest[:, 0, REACH].any(axis=1)
        goes_on = ~(done | spoilt | ended)
        waiting = ~tasks[:, 0, REACH].any(axis=1)
        reward = skills.discount * (done + (1 - skills.discount) * (waiting & goes_on))
        return Transitions(
            skills.encode(before, tasks),
            replay.action[replay.slot(lanes, times)].astype(np.intp),
            reward.astype(np.float32),
            (skills.discount * goes_on).astype(np.float32),
            skills.encode(after, rest),
            after.action_mask,
            before.action_mask,
        )
