"""Plans exactly where states recur: certainty equivalence on the counted product."""

from collections.abc import Mapping
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.base import Scores, Trust
from gndsl.agents.experience import Experience, Trainer
from gndsl.agents.maximisers import planning
from gndsl.agents.maximisers.base import Maximiser
from gndsl.agents.maximisers.planning import LOSS, SUCCESS, CountedMDP
from gndsl.checkpointable import Arrays, keyed, prefixed, under
from gndsl.mdp.product import Bools, Ending, Floats, Ints, ProductState, Step
from gndsl.mdp.task import Task

PLAN, NOVELTY, POSTERIOR = "model", "novelty", "posterior"
SHARE = 0.25
"""Of training's frames, for each way of exploring."""
SETTLED = 0.99
"""Once this share of the actions have been tried, no other policy knows more than the model."""
UNLIKELY = 0.5
"""A loss that is likelier than this needs no wariness: validation cannot miss it."""
NOVELTY_SWEEPS, NOVELTY_DISCOUNT = 12, 0.97
FRAMES_PER_PLAN, WORK_PER_FRAME = 64, 2000


class CountedModel(Maximiser):
    """Counts each distinct transition, whatever kind of observation it has.

    It explores in two ways: toward the least tried actions, and by the best plan for a model drawn
    from the posterior (Osband et al., 2013), which settles close contests between risks.
    """

    name = "model"
    behaviours = (PLAN, NOVELTY, POSTERIOR)
    dithers = False

    def __init__(self, task: Task) -> None:
        self._task = task
        self.clear()

    def clear(self) -> None:
        self._states: dict[bytes, int] = {}
        self._allowed: list[bytes] = []
        self._arcs: dict[tuple[int, int, int], list[float]] = {}  # -> count, sum of rewards
        self._policies: dict[str, NDArray[np.int16]] = {}
        self._horizon = 0
        self._novelty: Floats = np.zeros((len(self._task.interface.actions), 0))

    def __len__(self) -> int:
        return len(self._states)

    def _keys(self, at: ProductState) -> list[bytes]:
        # Every NaN becomes infinity, and -0 becomes 0, so that equal states have equal bytes.
        parts = at.observation, np.fmin(at.rows, np.inf) + 0, self._task.progress(at.progress)
        rows = [np.ascontiguousarray(part).reshape(len(part), -1).view(np.uint8) for part in parts]
        return [blake2b(row, digest_size=8).digest() for row in np.concatenate(rows, axis=1)]

    def _number(self, at: ProductState) -> list[int]:
        numbers = []
        for key, mask in zip(self._keys(at), at.action_mask, strict=True):
            if key not in self._states:
                self._states[key] = len(self._states)
                self._allowed.append(mask.tobytes())
            numbers.append(self._states[key])
        return numbers

    def count(self, before: ProductState, actions: Ints, step: Step) -> None:
        starts, ends = (
            self._number(before),
            np.where(step.ending == Ending.SUCCEEDED, SUCCESS, LOSS),
        )
        if len(running := np.flatnonzero(~step.final)):
            ends[running] = self._number(step.after.take(running))
        arcs = zip(starts, actions.tolist(), ends.tolist(), strict=True)
        for arc, reward in zip(arcs, step.reward.tolist(), strict=True):
            sums = self._arcs.setdefault(arc, [0.0, 0.0])
            sums[0] += 1
            sums[1] += reward

    def _tables(self) -> tuple[Ints, NDArray[np.float64], NDArray[np.bool_]]:
        allowed = np.frombuffer(b"".join(self._allowed), bool).reshape(-1, len(self._novelty))
        arcs = np.array(list(self._arcs), np.intp).reshape(-1, 3)
        return arcs, np.array(list(self._arcs.values()), np.float64).reshape(-1, 2), allowed

    def mdp(self) -> CountedMDP:
        arcs, sums, allowed = self._tables()
        cells, counts = arcs[:, 1] * len(self) + arcs[:, 0], sums[:, 0]
        return CountedMDP(cells, arcs[:, 2], counts, sums[:, 1] / counts, allowed.T.copy())

    def trust(self) -> Trust:
        mdp = self.mdp()
        if not len(self) or (mdp.tries() > 0)[mdp.allowed].mean() < SETTLED:
            return Trust.NONE
        return Trust.WARY if (mdp.chances()[mdp.to == LOSS] < UNLIKELY).any() else Trust.EXACT

    def replan(self, behaviour: str, rng: np.random.Generator, horizon: int) -> int:
        """Renews one way of exploring, and says how much work that took."""
        mdp = self.mdp()
        if behaviour == NOVELTY:
            sweeps = NOVELTY_SWEEPS
            self._novelty = planning.novelty_values(mdp, self._novelty, sweeps, NOVELTY_DISCOUNT)
        else:  # the Bayesian bootstrap
            drawn = mdp._replace(counts=rng.gamma(mdp.counts) + 1e-12)
            self._policies[behaviour] = planning.backward_induction(
                drawn, horizon, self._task.prize
            )
            sweeps = len(self._policies[behaviour])
        return (sweeps + 100) * (len(mdp.to) + 1000)

    def scores(self, ways: Ints, now: ProductState, steps_left: Ints) -> Scores:
        states = np.array([self._states.get(key, len(self)) for key in self._keys(now)])
        scores = np.empty(now.action_mask.shape, np.float32)
        for way in set(ways.tolist()):
            at = ways == way
            rows = states[at], steps_left[at], now.action_mask[at]
            scores[at] = self._scores(self.behaviours[way], *rows)
        return scores

    def _scores(self, behaviour: str, states: Ints, steps_left: Ints, mask: Bools) -> Scores:
        scores = np.full(mask.shape, np.nan, np.float32)
        if behaviour == NOVELTY:
            known = states < self._novelty.shape[1]
            scores[~known] = 0
            scores[known] = np.log(np.maximum(self._novelty[:, states[known]].T, 1e-300))
            return scores
        if behaviour == PLAN and len(self) and steps_left.max() > self._horizon:
            self._horizon = int(steps_left.max())
            mdp, prize = self.mdp(), self._task.prize
            self._policies[PLAN] = planning.backward_induction(mdp, self._horizon, prize)
        if (policy := self._policies.get(behaviour)) is not None:
            rows = np.flatnonzero(states < policy.shape[1])
            chosen = policy[np.clip(steps_left[rows], 1, len(policy)) - 1, states[rows]]
            usable = (chosen >= 0) & mask[rows, chosen]
            scores[rows[usable]] = chosen[usable, None] == np.arange(mask.shape[1])
        return scores

    def plans(self) -> Arrays:
        """The present ways of exploring."""
        return {**self._policies, NOVELTY: self._novelty}

    def load_plans(self, plans: Mapping[str, NDArray[Any]]) -> None:
        self._policies = dict(plans)
        self._novelty = np.array(self._policies.pop(NOVELTY), np.float64)

    def weights(self) -> Arrays:
        if not len(self):
            return {}
        arcs, sums, allowed = self._tables()
        keys = np.frombuffer(b"".join(self._states), np.uint8).reshape(-1, 8)
        return {"keys": keys, "arcs": arcs, "sums": sums, "allowed": allowed}

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self.clear()
        if weights:
            self._states = {key.tobytes(): index for index, key in enumerate(weights["keys"])}
            self._allowed = [mask.tobytes() for mask in weights["allowed"]]
            arcs = map(tuple, weights["arcs"].tolist())
            self._arcs = dict(zip(arcs, weights["sums"].tolist(), strict=True))


class ModelTrainer(Trainer):
    """Counts every step, until the model has more than `most_states`. It explores from `start`."""

    saved = keyed(model_outgrown="outgrown")

    def __init__(
        self, model: CountedModel, experience: Experience, most_states: int, start: int
    ) -> None:
        self._model, self._experience = model, experience
        self._most_states, self._start = most_states, start
        self.outgrown = False
        self._uncounted: list[tuple[ProductState, Ints, Step]] = []
        """Nothing reads the model before `start`, so the skills are not kept waiting for it."""
        self._due = dict.fromkeys((NOVELTY, POSTERIOR), 0)

    def _active(self) -> bool:
        return not self.outgrown and self._experience.frames >= self._start

    def remember(self, lanes: Ints, before: ProductState, actions: Ints, step: Step) -> None:
        if not self.outgrown:
            self._uncounted.append((before, actions, step))
        if self._experience.frames + len(lanes) >= self._start:
            self._count()

    def _count(self) -> None:
        for steps in self._uncounted:
            self._model.count(*steps)
            if len(self._model) > self._most_states:
                self.outgrown = True
                self._model.clear()
                break
        self._uncounted.clear()

    def update(self, new_frames: int) -> None:
        experience = self._experience
        for behaviour, due in self._due.items() if self._active() else ():
            if experience.frames >= due:
                work = self._model.replan(behaviour, experience.rng, experience.task.time_limit)
                gap = max(FRAMES_PER_PLAN, work // WORK_PER_FRAME, experience.frames // 256)
                self._due[behaviour] = experience.frames + gap

    def shares(self) -> dict[str, float]:
        return dict.fromkeys(self._due, SHARE) if self._active() else {}

    def contenders(self) -> dict[str, Trust]:
        return {PLAN: self._model.trust()} if self._active() else {}

    def state(self) -> Arrays:
        self._count()
        own = prefixed("model", self._model.weights()) | prefixed("plans", self._model.plans())
        return super().state() | own | {"plans_due": np.array(list(self._due.values()))}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        super().restore(state)
        self._model.load_weights(under("model", state))
        self._model.load_plans(under("plans", state))
        self._due = dict(zip(self._due, state["plans_due"].tolist(), strict=True))
