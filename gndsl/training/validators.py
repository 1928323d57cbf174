"""Picks how a run is validated: on its own net, or for skills, on nets that it never pursues."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.actor import Actor
from gndsl.agents.base import Learner
from gndsl.agents.builders import builder
from gndsl.agents.skills.assembly import SkillsAssembly
from gndsl.agents.skills.probes import random_nets
from gndsl.checkpointable import Arrays, json_array
from gndsl.mdp.task import Task
from gndsl.mdp.translation import Translated
from gndsl.runs.folder import RunFolder
from gndsl.training.contest import Enough
from gndsl.training.evaluation import Evaluation, evaluate
from gndsl.training.seeds import validation_seeds
from gndsl.training.validation import FIRST_CONTEST, Validator
from gndsl.worlds.world import Lanes
from gndsl_compiler.targets.gnet import GNetPlan

NETS = 8


def validator_of(folder: RunFolder, task: Task, world: Lanes) -> Validator:
    assembly = builder(folder.recipe(), task, world.size)
    if isinstance(assembly, SkillsAssembly) and folder.practises:
        return PracticeValidator(world, task, assembly)
    validator = Validator(world, task, assembly.actor())
    if folder.skills:
        validator.due = 0  # so that fine-tuning keeps the skills as they were, unless it gains
    return validator


class PracticeValidator(Validator):
    """Shares the episodes among random nets. When a new literal has been made true, they are
    drawn again, and the search for the best weights starts afresh."""

    def __init__(self, world: Lanes, task: Task, assembly: SkillsAssembly) -> None:
        super().__init__(world, task, assembly.actor())
        self._assembly, self._continuing, self.due = assembly, False, FIRST_CONTEST
        self._made = -1
        self._take([])

    def _take(self, plans: list[GNetPlan]) -> None:
        self._plans, tasks = plans, [Translated(plan, self._task) for plan in plans]
        self._trials: list[tuple[Task, Actor]] = [(t, self._assembly.actor(task=t)) for t in tasks]

    def check(
        self, frames: int, learner: Learner, seconds: float = math.inf, closing: bool = False
    ) -> Evaluation:
        skills = self._assembly.skills
        self._policy.load_weights(learner.weights())
        if self._made != skills.effects.made.bit_count():
            self._made = skills.effects.made.bit_count()
            self._take(random_nets(skills.vocabulary, skills.effects, NETS))
            # The older weights do not know the new literal, whatever they scored.
            self.best = self._milestone = None
        return super().check(frames, learner, seconds, closing)

    def _score(
        self,
        weights: Arrays,
        episodes: int,
        deadline: float = math.inf,
        enough: Enough | None = None,
    ) -> Evaluation:
        seeds, results = validation_seeds(episodes), []
        for number, (task, actor) in enumerate(self._trials[:episodes]):
            actor.load_weights(weights)
            results.append(
                evaluate(self._world, task, actor, seeds[number::NETS], deadline=deadline)
            )
        self._played += round(sum(result.episodes * result.steps for result in results))
        seen = np.any([result.seen for result in results], axis=0).tolist()
        return Evaluation.of([one for result in results for one in result.played], seen)

    def state(self) -> Arrays:
        nets = json_array([plan.to_json() for plan in self._plans])
        return super().state() | {"nets": nets, "made": np.array(self._made)}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        super().restore(state)
        self._made = int(state["made"])
        self._take(list(map(GNetPlan.model_validate_json, json.loads(state["nets"].tobytes()))))
