"""Ranks a run's sub-goals by the critic's belief, and rewrites its spec."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from gndsl.agents.haigo.critic import Critic
from gndsl.checkpointable import under
from gndsl.mdp.product import Floats
from gndsl.runs.folder import RunFolder
from gndsl.training.refining.heat_map import draw_beliefs
from gndsl.training.refining.leftovers import without_leftovers
from gndsl_compiler.errors import GndslError
from gndsl_compiler.formats.pruning import keep_candidates
from gndsl_compiler.model import load_net
from gndsl_compiler.targets.haigo import CandidateSpace

SUREST_PRIOR = 0.99
"""A prior of 1 could never be revised."""


class Verdict(NamedTuple):
    name: str
    prior: float
    belief: float
    verdict: Literal["keep", "drop", "required", "goal", "unused goal"]
    """The last three are for the net's own goals, which stay in the spec."""
    position: tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class Refinement:
    verdicts: list[Verdict]
    """The most believed first."""
    spec: str
    """The spec with the candidates that are kept, and their beliefs as priors."""
    doubts: list[str]
    """Reasons not to trust the verdicts yet."""
    trail: Floats
    """[n, 2]: places where the agent has stood."""

    def heat_map(self) -> bytes | None:
        """A PNG picture, or None if no candidate has a position."""
        placed = [one for one in self.verdicts if one.position]
        if not any(one.verdict in ("keep", "drop") for one in placed):
            return None
        return draw_beliefs(placed, self.trail)


def refine(run: str | os.PathLike[str]) -> Refinement:
    """The verdicts of a run of the agent `haigo`, from its last weights. Nothing is written."""
    folder = RunFolder.open(Path(run))
    manifest, plan = folder.manifest, folder.plan
    if manifest.agent != "haigo" or not isinstance(plan, CandidateSpace):
        raise GndslError(
            f"{folder.path} was trained with the agent `{manifest.agent}`, which has no critic. "
            "Train with --agent haigo."
        )
    sub_goals = plan.candidates
    critic = Critic(sub_goals, manifest.settings)
    with folder.weights("last") as weights:
        critic.restore(under("critic", weights))
        places, trail = weights["map.places"].reshape(len(sub_goals), 2), weights["map.trail"]
    net = load_net(folder.spec)
    if [one.name for one in net.candidates] != [s.name for s in sub_goals if s.goal is None]:
        raise GndslError(f"{folder.spec} has changed since it was trained.")

    verdicts, priors, beliefs, final = [], {}, critic.beliefs.tolist(), critic.final()
    for index in np.argsort(-critic.logits, kind="stable").tolist():
        one, (x, y) = sub_goals[index], places[index].tolist()
        position = (x, y) if np.isfinite(x + y) else None
        verdict = Verdict(one.name, one.prior, beliefs[index], "drop", position)
        if one.required:
            verdict = verdict._replace(verdict="required")
        elif one.goal is not None:
            verdict = verdict._replace(verdict="goal" if final[index] else "unused goal")
        elif final[index]:
            verdict = verdict._replace(verdict="keep")
            priors[one.name] = 1 if one.prior == 1 else min(round(verdict.belief, 2), SUREST_PRIOR)
        verdicts.append(verdict)
    spec = without_leftovers(net, keep_candidates(net, priors))
    return Refinement(verdicts, spec, _doubts(folder, critic), trail)


def _doubts(folder: RunFolder, critic: Critic) -> list[str]:
    doubts, needed = [], folder.manifest.settings.critic_window
    if critic.episodes < needed:
        doubts.append(
            f"The critic has learned from {critic.episodes} episodes and needs {needed}, so the "
            "beliefs still lean on the priors. Train for longer."
        )
    # Validation plays with the final set, so its last row is a test of these verdicts.
    with folder.metrics() as rows:
        success = rows[-1]["validation_success"]
    if success < 0.9 and not folder.plan.continuing:
        doubts.append(
            f"With the sub-goals that are kept, only {success:.0%} of the validation episodes "
            "succeeded. Train for longer before you rely on these verdicts."
        )
    return doubts
