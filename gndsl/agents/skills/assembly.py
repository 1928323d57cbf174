"""Builds the `skills` agent, and chooses the settings that it leaves to the kind of world."""

import math
from functools import cached_property, partial
from typing import Any

from gndsl.agents.actor import Actor
from gndsl.agents.assembly import HORIZON, REWARDING_SEQUENCES, Assembly
from gndsl.agents.experience import Experience
from gndsl.agents.features import layouts
from gndsl.agents.features.encoder import Encoder
from gndsl.agents.features.layouts import Shown
from gndsl.agents.features.scene import AgentFrame
from gndsl.agents.features.vectors import Progress
from gndsl.agents.learner import ValueLearner
from gndsl.agents.memory import Memory
from gndsl.agents.recipes import Recipe
from gndsl.agents.skills.drawing import TaskDraw
from gndsl.agents.skills.gating import Gated, Span
from gndsl.agents.skills.jolts import Jolts
from gndsl.agents.skills.modulation import Modulated
from gndsl.agents.skills.policies import PlanningPolicy, Practice, SkillsPolicy
from gndsl.agents.skills.remembering import MemoryTrainer
from gndsl.agents.skills.trainer import SkillsTrainer
from gndsl.agents.skills.values import Skills
from gndsl.agents.skills.vocabulary import Vocabulary
from gndsl.agents.values.fitted import Design
from gndsl.agents.values.modules import Duelling, Plain
from gndsl.agents.values.network import NetworkQ
from gndsl.agents.values.recurrent import MEMORY, RecurrentQ
from gndsl.mdp.task import Task
from gndsl.mdp.translation import Translated


class SkillsAssembly:
    """`task` is that of a `practice_plan`, or a translation into one."""

    def __init__(self, recipe: Recipe, task: Task, lanes: int, seed: int = 0) -> None:
        self._recipe, self._task = recipe, task
        self._practice = task.home if isinstance(task, Translated) else task
        self._settings, self._parts = recipe.settings, recipe.parts
        self._lanes, self._seed = lanes, seed

    def actor(self, greedy: bool = False, task: Task | None = None) -> Actor:
        """The actors of several tasks share one set of skills."""
        return self._actor(PlanningPolicy(task or self._task, self._lanes, self.skills), greedy)

    def learner(self) -> ValueLearner:
        experience = Experience(self._task, self._settings, self._lanes, self._seed)
        experience.epsilon[:] = self._settings.epsilon_max
        draw = TaskDraw(self.skills, experience.rng)
        policy: SkillsPolicy
        if self._task is self._practice:
            policy = Practice(self._lanes, self.skills, draw)
        else:
            policy = PlanningPolicy(self._task, self._lanes, self.skills)
        remembering = None
        if memory := self.skills.memory:
            rewarding = REWARDING_SEQUENCES * ("rewarding_sequences" in self._parts)
            remembering = MemoryTrainer(self.skills, memory, experience, rewarding)
        trainers = [remembering, SkillsTrainer(policy, experience, draw, remembering)]
        return ValueLearner(self._actor(policy), experience, [*filter(None, trainers)], False)

    def _actor(self, policy: SkillsPolicy, greedy: bool = False) -> Actor:
        wrappers = Assembly(self._recipe, policy.task, self._lanes).wrappers(policy)
        task, arrays = policy.task, policy.task.interface.arrays.values()
        # With real numbers and no pose, a loop seldom comes back to the very same state.
        drifts = not AgentFrame(task).pose and any(array.kind == "vector" for array in arrays)
        if drifts and "detours" in self._parts and not task.time_may_help:
            wrappers.append(Jolts(task, self._lanes))
        return Actor(policy.task, self._lanes, policy, [] if greedy else wrappers)

    @cached_property
    def skills(self) -> Skills:
        task, settings = self._practice, self._settings
        vocabulary, stages = Vocabulary(task), settings.stages or 1
        remembers = "memory" in self._parts
        recalled = Progress("memory", range((MEMORY + task.actions.width) * remembers))
        asked = Progress("task", range(stages * 2 * vocabulary.size))
        encoder = self._encoder(Shown([Progress.joined(recalled, asked)], skills=1, tiled=True))
        horizon = task.interface.reach * (HORIZON if vocabulary.placed.any() else 1)
        discount = settings.discount or 1 - 1 / max(horizon, 2)
        module: Any = Duelling if "duelling" in self._parts else Plain
        if spans := _grid_spans(task, encoder):
            module = partial(Gated, trunk=module, spans=spans, shape=(stages, 2, vocabulary.size))
        elif "duelling" in self._parts:
            module = partial(Modulated, task=len(asked.names))
        design = Design(module, settings, 0.99, "averaging" in self._parts)
        return Skills(
            vocabulary,
            encoder,
            lambda example: NetworkQ(design, example, task.actions, self._seed, math.log(discount)),
            stages=stages,
            discount=discount,
            memory=self._memory(design, vocabulary.size) if remembers else None,
        )

    def _memory(self, design: Design, heads: int) -> Memory:
        task = self._practice
        encoder = self._encoder(Shown([Progress("last action", range(task.actions.width))]))
        values = partial(
            RecurrentQ, design, heads=heads, layout=task.actions, seed=self._seed + 1, chances=True
        )
        return Memory(task, self._lanes, encoder, values, progress=False)

    def _encoder(self, shown: Shown) -> Encoder:
        return layouts.for_network(self._practice, shown, self._settings.view, self._parts)


def _grid_spans(task: Task, encoder: Encoder) -> list[Span]:
    spans = []
    for name, array in task.interface.arrays.items():
        own = [index for index, one in enumerate(encoder.names) if one[:2] == ("world", name)]
        if array.kind == "grid" and own:
            cells = math.prod(array.shape[:2])
            spans.append(Span(own[0], cells, len(own) // cells))
    return sorted(spans)
