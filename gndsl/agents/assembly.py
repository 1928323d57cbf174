"""Builds the agent of a recipe: its Q-functions, its policy, its wrappers and its trainers."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from gndsl.agents import defaults
from gndsl.agents.actor import Actor
from gndsl.agents.base import ScoringPolicy
from gndsl.agents.controller import Controller, ControllerTrainer, RecurrentController
from gndsl.agents.experience import Experience, Trainer
from gndsl.agents.features import layouts
from gndsl.agents.features.encoder import Encoded, Encoder
from gndsl.agents.features.layouts import Shown
from gndsl.agents.features.vectors import Progress
from gndsl.agents.flat import CounterfactualTrainer, FlatPolicy, MachineValues
from gndsl.agents.haigo.critic import Critic
from gndsl.agents.haigo.menu import WaypointMenu
from gndsl.agents.haigo.trainer import CriticTrainer
from gndsl.agents.hierarchical import HierarchicalPolicy, SelectorTrainer
from gndsl.agents.intrinsic import IntrinsicRewards
from gndsl.agents.learner import ValueLearner
from gndsl.agents.maximisers.base import Maximiser
from gndsl.agents.maximisers.model import CountedModel, ModelTrainer
from gndsl.agents.maximisers.product_trainer import ProductTrainer
from gndsl.agents.maximisers.product_values import TIME_INPUTS, ProductValues
from gndsl.agents.memory import Memory, SequenceTrainer, Teach
from gndsl.agents.outgrowing import TableWatch
from gndsl.agents.recipes import Recipe
from gndsl.agents.replay.hindsight import Relabeller
from gndsl.agents.replay.options import OptionLog
from gndsl.agents.selector import Menu, Selector
from gndsl.agents.values.base import ActionValues
from gndsl.agents.values.fitted import Design
from gndsl.agents.values.modules import Duelling, Plain
from gndsl.agents.values.network import NetworkQ
from gndsl.agents.values.recurrent import RecurrentQ
from gndsl.agents.values.table import TableQ
from gndsl.agents.wrappers.base import Wrapper
from gndsl.agents.wrappers.detours import Detours
from gndsl.agents.wrappers.noise import GumbelNoise
from gndsl.agents.wrappers.revisits import RevisitPenalty
from gndsl.mdp.machine import MachineRule
from gndsl.mdp.task import Task
from gndsl_compiler.semantics.batch import RUNNING
from gndsl_compiler.targets.haigo import CandidateSpace

HORIZON = 1.7
"""The controller's horizon, over the steps that a goal usually takes: some take longer."""
SEARCHING_HORIZON = 40
"""The least in a partial view, where a goal must first be found."""
DECOUPLED_HORIZON = 50
"""Over a longer one, a single dimension's choice is lost in the network's noise."""
ACTION_MEMORY = 100_000
"""A table forgets old tries of an action only slowly, since the world does not change."""
OPTION_MEMORY = 100
"""The tries of an option that a table remembers. Older ones tell of a weaker low level."""
OPTION_DISCOUNT = 0.9
"""The paper's DAQN counts an option as one step."""
VALUE_UNIT = 4.0
"""QRM's network learns the largest reward as this, so that one step stands out of its noise."""
OWN_STATE = 0.5
REWARDING_SEQUENCES = 0.25
TABLE_MODEL, NETWORK_MODEL = (100_000, 2048), (4096, 8192)
"""The most states that a counted model holds, and the frame at which maximising starts."""
FULL_EFFORT, MODEST_EFFORT = (1.0, 1.0), (1 / 8, 1 / 32)
"""For the product values, at first and at least. Skills seldom miss what only `end` pays."""


class Assembly:
    def __init__(self, recipe: Recipe, task: Task, lanes: int, seed: int = 0) -> None:
        self._task, self._lanes, self._seed = task, lanes, seed
        self._kind, self._settings, self._parts, self._fallback = recipe
        self._tabular, duelling = "table" in self._parts, "duelling" in self._parts
        module, beta2 = (Duelling, 0.99) if duelling else (Plain, 0.999)
        self._design = Design(module, self._settings, beta2, "averaging" in self._parts)
        self._next_goals = Progress("goal", [goal.name for goal in task.plan.goals])

    def actor(self, greedy: bool = False) -> Actor:
        """A `greedy` one has no wrappers: it acts by its weights alone."""
        policy = self._flat() if self._kind.target == "qrm" else self._hierarchical(self._menu())
        wrappers = [] if greedy else self.wrappers(policy)
        return Actor(self._task, self._lanes, policy, wrappers, self._maximisers())

    def learner(self) -> ValueLearner:
        experience = Experience(self._task, self._settings, self._lanes, self._seed)
        policy: ScoringPolicy
        if self._kind.target == "qrm":
            policy = self._flat()
            own_state = OWN_STATE * ("own_state" in self._parts)
            potentials = self._settings.shaping * self._machine().depths() / self._stages()
            relabelling = CounterfactualTrainer(policy, experience, potentials, own_state)
            trainers: list[Trainer] = [relabelling]
            if isinstance(policy.values, Memory):
                trainers.append(self._sequences(policy.values, experience, relabelling.lessons))
        else:
            # With a generator apart, one seed trains as `hdqn` does until the filter first acts.
            policy = self._hierarchical(self._menu(np.random.default_rng([self._seed, 2])))
            trainers = self._hierarchy_trainers(policy, experience)
        actor = Actor(self._task, self._lanes, policy, self.wrappers(policy), self._maximisers())
        trainers += self._maximiser_trainers(actor.maximisers, experience)
        if self._fallback:
            trainers.append(TableWatch(self._lanes))
        return ValueLearner(actor, experience, trainers, self._tabular)

    def wrappers(self, policy: ScoringPolicy) -> list[Wrapper]:
        """Those that the survey suggests. Validation drops them if they do harm."""
        task, settings, wrappers = self._task, self._settings, list[Wrapper]()
        each_step = task.plan.rewards.step.value
        loops_may_pay = task.time_may_help
        if isinstance(policy, FlatPolicy):
            loops_may_pay = each_step is None or each_step > 0 or task.may_wait
        if task.interface.repeatable and not loops_may_pay:
            if "revisit_penalty" in self._parts:
                wrappers.append(RevisitPenalty(task, self._lanes, settings.revisit_penalty))
            roams = isinstance(policy, HierarchicalPolicy) and policy.controller.roams
            if "detours" in self._parts and settings.detour_after and roams:
                patience = settings.detour_after * task.interface.reach
                wrappers.append(Detours(task, self._lanes, patience))
        if "noise" in self._parts:
            wrappers.append(GumbelNoise(self._lanes, task.actions.width))
        return wrappers

    # Maximising the net's return

    def _maximisers(self) -> list[Maximiser]:
        task, found = self._task, list[Maximiser]()
        if "counted_model" in self._parts:
            found.append(CountedModel(task))
        if "product_values" in self._parts:
            inputs = range(task.progress.width + TIME_INPUTS)
            shown = Shown([Progress("product", inputs)], gates=len(task.plan.goals), tiled=True)
            design = self._design.but(**defaults.FOR_PRODUCT_VALUES)
            found.append(ProductValues(task, self._encoder(shown), design, self._seed + 2))
        return found

    def _maximiser_trainers(
        self, maximisers: Sequence[Maximiser], experience: Experience
    ) -> list[Trainer]:
        """The product values are trained only where there is no counted model, or none any more."""
        trainers: list[Trainer] = []
        counting: ModelTrainer | None = None
        most_states, start = TABLE_MODEL if self._tabular else NETWORK_MODEL

        def needed() -> bool:
            return experience.frames >= start and (counting is None or counting.outgrown)

        for one in maximisers:
            if isinstance(one, CountedModel):
                trainers.append(counting := ModelTrainer(one, experience, most_states, start))
            elif isinstance(one, ProductValues):
                efforts = MODEST_EFFORT if self._task.pays_only_at_the_end else FULL_EFFORT
                trainers.append(ProductTrainer(one, experience, needed, *efforts))
        return trainers

    # Q-functions

    def _encoder(self, shown: Shown) -> Encoder:
        if self._tabular:
            return layouts.keys(self._task, shown)
        return layouts.for_network(self._task, shown, self._settings.view, self._parts)

    def _action_values(
        self,
        example: Encoded,
        optimism: float,
        log_discount: float | None = None,
    ) -> ActionValues:
        interface = self._task.interface
        if self._tabular:
            tries = not interface.repeatable
            return TableQ(example, len(interface.actions), ACTION_MEMORY, optimism, tries)
        return NetworkQ(self._design, example, self._task.actions, self._seed, log_discount)

    def _memory(self, heads: int, augmented: bool, chances: bool) -> Memory:
        task, last = self._task, Progress("last action", range(self._task.actions.width))
        shown = Shown([Progress.joined(last, *[self._next_goals] * augmented)], augmented)

        def values(example: Encoded) -> RecurrentQ:
            return RecurrentQ(self._design, example, heads, task.actions, self._seed, chances)

        return Memory(task, self._lanes, self._encoder(shown), values, progress=augmented)

    def _sequences(self, memory: Memory, experience: Experience, teach: Teach) -> Trainer:
        rewarding = REWARDING_SEQUENCES * ("rewarding_sequences" in self._parts)
        return SequenceTrainer(memory, experience, teach, rewarding)

    def _discount(self) -> float:
        horizon = HORIZON * self._task.interface.reach
        if self._task.interface.needs_memory:
            horizon = max(horizon, SEARCHING_HORIZON)
        if self._task.actions.factored:
            horizon = min(horizon, DECOUPLED_HORIZON)
        return self._settings.discount or 1 - 1 / horizon

    def _low_level(self) -> Controller | RecurrentController:
        if "memory" not in self._parts:
            return self.controller()
        heads = int(self._task.options.keys.max()) + 1
        memory = self._memory(heads, self._kind.augmented, "chances" in self._parts)
        return RecurrentController(self._task, memory, self._discount())

    def controller(self) -> Controller:
        task, augmented, discount = self._task, self._kind.augmented, self._discount()
        log_discount = math.log(discount) if "chances" in self._parts else None
        skills = task.options.keys if self._tabular else task.options.skills
        related = "relations" in self._parts
        placed = task.agent_at is not None and task.options.have_positions() and not related
        roams = bool(
            placed and self._settings.roaming and "roaming" in self._parts and not self._tabular
        )
        shown = Shown(
            [self._next_goals] * augmented, augmented, int(skills.max()) + 1 + roams, roles=True
        )
        return Controller(
            task,
            self._encoder(shown),
            lambda example: self._action_values(example, 1, log_discount),
            skills=skills,
            roams=roams,
            discount=discount,
            related=related,
        )

    def _selector(self) -> Selector:
        task, settings, options = self._task, self._settings, len(self._task.options)
        abstract = self._kind.target == "daqn"

        def values(example: Encoded) -> ActionValues:
            if self._tabular or abstract:
                return TableQ(example, options, OPTION_MEMORY)
            design = self._design.but(
                learning_rate=settings.selector_learning_rate,
                weight_decay=settings.selector_weight_decay,
                action_gap=0,
            )
            return NetworkQ(design, example, options, self._seed + 1)

        if abstract:  # DAQN (Roderick et al., 2018) sees the abstract state, and no more
            encoder = layouts.progress_alone(task, Shown([Progress("state", ["number"])]))
            return Selector(task, encoder, values, lambda states: states[:, None])
        encoder = self._encoder(Shown([self._next_goals]))
        return Selector(task, encoder, values, task.rule.next_goals)

    # The hierarchical agents

    def _menu(self, rng: np.random.Generator | None = None) -> Menu:
        plan = self._task.plan
        if not isinstance(plan, CandidateSpace):
            return Menu(self._task)
        critic = Critic(plan.candidates, self._settings) if self._kind.filtered else None
        return WaypointMenu(self._task, self._lanes, critic, rng)

    def _hierarchical(self, menu: Menu) -> HierarchicalPolicy:
        task, settings = self._task, self._settings
        steps = task.option_steps
        if len(task.options) > task.options.wait + 1:
            steps = settings.option_steps or round(task.interface.reach)
        elif "choosing_again" not in self._parts and settings.time_limit:
            steps = settings.time_limit
        return HierarchicalPolicy(
            task, self._lanes, self._low_level(), self._selector(), menu, steps
        )

    def _hierarchy_trainers(
        self, policy: HierarchicalPolicy, experience: Experience
    ) -> list[Trainer]:
        task, settings, parts = self._task, self._settings, self._parts
        every_goal, every_frame = "every_next_goal" in parts, "every_frame" in parts
        log = OptionLog(experience.replay, settings, task.stake, every_frame)
        relabeller = Relabeller(
            task,
            experience.replay,
            experience.rng,
            pursued=0.5 if every_goal else 1,
            hindsight=settings.hindsight,
            ends=None if "near_hindsight" in parts else log.ends,
            n_step=settings.n_step,
        )
        by_option = self._kind.target == "daqn"
        controller = policy.controller
        rewards = IntrinsicRewards(experience, controller.discount, every_goal=every_goal)
        trainers: list[Trainer] = [
            ControllerTrainer(controller, experience, relabeller, rewards)
            if isinstance(controller, Controller)
            else self._sequences(controller.memory, experience, rewards.lessons),
            SelectorTrainer(
                policy, experience, log, OPTION_DISCOUNT if by_option and not every_frame else None
            ),
        ]
        if isinstance(policy.menu, WaypointMenu) and policy.menu.critic:
            trainers.append(CriticTrainer(policy.menu, policy.selector, log, experience))
        return trainers

    # QRM

    def _machine(self) -> MachineRule:
        assert isinstance(self._task.rule, MachineRule)
        return self._task.rule

    def _stages(self) -> int:
        return int(self._machine().depths().max()) + 1

    def _flat(self) -> FlatPolicy:
        task, settings = self._task, self._settings
        running = np.flatnonzero(self._machine().statuses == RUNNING)
        shown = Shown([Progress("state", running.tolist())], augmented=False, gates=len(running))
        prizes = [task.plan.rewards.end, *(goal.reward for goal in task.plan.goals)]
        stake = task.stake if settings.reward == "net" else 1.0
        optimism = max(sum(prize for prize in prizes if prize > 0) / stake, 1)
        # Its values span the whole task, where a controller's span one goal.
        horizon = max(self._stages() / 2, 1) * task.interface.reach
        values: MachineValues | Memory
        if "memory" in self._parts:
            values = self._memory(len(running), augmented=False, chances=False)
        else:
            make = partial(self._action_values, optimism=optimism)
            values = MachineValues(task, self._encoder(shown), make, running)
        return FlatPolicy(
            task,
            self._lanes,
            values,
            running=running,
            discount=settings.discount or 1 - 1 / horizon,
            unit=VALUE_UNIT if "duelling" in self._parts and not self._tabular else 1.0,
        )
