"""How far a goal such as `x > 2` is from holding: its robustness (Fainekos and Pappas, 2009)."""

import numpy as np

from gndsl.agents.features.block import Block, numbered
from gndsl.agents.features.positions import TARGET_EMPHASIS
from gndsl.agents.features.scene import Scene, Values
from gndsl.checkpointable import Checkpointable, keyed
from gndsl.mdp.product import Floats
from gndsl.mdp.task import Task
from gndsl_compiler.plan import Expr, walk

_SIGNS = {"gt": 1, "ge": 1, "lt": -1, "le": -1}


def thresholds(task: Task) -> dict[int, Expr]:
    """For each option with no position, its test, if that compares two present real numbers."""
    found = {}
    for index, option in enumerate(task.options[: task.options.wait] if task.space else ()):
        when = task.plan.predicates[task.plan.goals[option.goal].when]
        present = all(part.op not in ("steps", "prev") for part in walk(when))
        real = any(part.op == "feature" and part.type not in ("int", "bool") for part in walk(when))
        if when.op in _SIGNS and present and real and not option.position:
            found[index] = when
    return found


class Margins(Block, Checkpointable):
    """What the target's test still lacks, in usual steps. It serves as a position's offset does."""

    saved = keyed("strides")

    def __init__(self, task: Task) -> None:
        self._sides = {
            option: (_SIGNS[when.op], [task.rule.function(side) for side in when.args])
            for option, when in thresholds(task).items()
        }
        self.strides = np.ones(len(task.options))
        self.names = numbered("margin", 4 * bool(self._sides))

    def _lack(self, option: int, rows: Floats) -> Floats:
        sign, (left, right) = self._sides[option]
        lack: Floats = sign * (right(rows) - left(rows))
        return np.nan_to_num(lack, posinf=0, neginf=0)

    def calibrate(self, sample: Scene) -> None:
        for option in self._sides:
            changes = np.abs(
                self._lack(option, sample.rows) - self._lack(option, sample.at.earlier)
            )
            if changes.any():
                self.strides[option] = np.quantile(changes[changes > 0], 0.8)

    def steps(self, scene: Scene, earlier: bool = False) -> Values:
        assert scene.target and scene.target.option is not None
        options, rows = scene.target.option, scene.at.earlier if earlier else scene.rows
        steps = np.zeros(len(rows), np.float32)
        for option in self._sides.keys() & set(options.tolist()):
            at = np.flatnonzero(options == option)
            steps[at] = np.maximum(self._lack(option, rows[at]), 0) / self.strides[option]
        return steps

    def distance(self, scene: Scene) -> Values:
        """Long ones are shortened: a number that only drifted in calibration may yet jump."""
        reach = np.float32(2 * scene.frame.far)
        return np.asarray(reach * np.arcsinh(self.steps(scene) / reach))

    def __call__(self, scene: Scene) -> list[Values]:
        steps = self.steps(scene)
        nearing = np.arcsinh(self.steps(scene, earlier=True) - steps) / TARGET_EMPHASIS
        parts = [np.arcsinh(steps / scene.frame.far), 10 / (10 + steps), 1 / (1 + steps), nearing]
        return [TARGET_EMPHASIS / 2 * np.stack(parts, axis=1)]
