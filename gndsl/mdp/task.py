"""A compiled target and a world's interface, with what every learner derives from the two."""

import numpy as np

from gndsl.mdp.actions import ActionLayout
from gndsl.mdp.deadlines import time_may_help
from gndsl.mdp.frame_stack import FrameStacker
from gndsl.mdp.machine import MachineRule
from gndsl.mdp.options import Options
from gndsl.mdp.product import ProductMDP, ProductState
from gndsl.mdp.progress import ProgressFlags
from gndsl.mdp.waypoints import WaypointOptions, candidate_expressions
from gndsl.worlds.adapter import DEFAULT_TIME_LIMIT
from gndsl.worlds.interface import Frames, Interface
from gndsl_compiler.plan import SETS, Goal, Scope
from gndsl_compiler.semantics.batch import BatchRule
from gndsl_compiler.semantics.layout import RowLayout
from gndsl_compiler.targets.automaton import Automaton
from gndsl_compiler.targets.gnet import GNetPlan
from gndsl_compiler.targets.haigo import CandidateSpace

OPTION_REACHES = 4
"""The selector chooses again after this many times the steps that a goal usually takes."""


class Task:
    def __init__(self, plan: GNetPlan | CandidateSpace | Automaton, interface: Interface) -> None:
        self.plan = plan
        self.interface = interface
        self.actions = ActionLayout(interface.dimensions or [len(interface.actions)])
        self.space = () if interface.partial else plan.space
        """The features that agents may see."""
        self.time_limit = interface.time_limit or DEFAULT_TIME_LIMIT
        """Of a usual episode."""
        self.option_steps = round(OPTION_REACHES * interface.reach)
        extra = candidate_expressions(plan) if isinstance(plan, CandidateSpace) else []
        self.row_layout = RowLayout.of(plan, extra)
        self.rule = MachineRule(plan) if isinstance(plan, Automaton) else BatchRule(plan, extra)
        if isinstance(plan, CandidateSpace):
            self.options: Options = WaypointOptions(plan, self.rule, self.row_layout)
        else:
            self.options = Options(plan, self.rule)
        self.agent_at = self.rule.function(plan.agent) if plan.agent and self.space else None
        """From rows to where the agent is, if the spec says and agents may know."""
        self.stacker = FrameStacker(interface)
        self.scopes = () if isinstance(plan, Automaton) else plan.flow.scopes
        parts: tuple[Goal | Scope, ...] = (*plan.goals, *self.scopes)
        by_step = plan.rewards.step.value != 0 or any(part.step for part in parts)
        moving = bool(interface.levels) or any(feature.type in SETS for feature in self.space)
        self.mdp = ProductMDP(self.rule, self.stacker, plan.rewards.fail, by_step, moving)
        self.progress = ProgressFlags(self.rule)
        prizes = [plan.rewards.end, plan.rewards.fail, *(goal.reward for goal in plan.goals)]
        self.stake = max(map(abs, prizes)) or 1.0
        """The size of the rewards that the net is about."""
        self.prize = max(plan.rewards.end, *(part.reward for part in parts))
        """The most that one achievement pays, or else the stake."""
        self.prize = self.prize if self.prize > 0 else self.stake
        on_the_way = by_step or any(part.bonus or part.reward for part in parts)
        self.pays_only_at_the_end = not (on_the_way or plan.rewards.fail)
        self.time_may_help = time_may_help(plan)
        self.may_wait = self.time_may_help or any(goal.event for goal in plan.goals)
        """Whether staying put may be the very thing to do."""

    def blank(self) -> ProductState:
        """One frame of the right shapes."""
        observation = np.zeros(1, self.interface.record_type())
        offered = np.ones((1, len(self.interface.actions)), bool)
        return self.mdp.begin(
            Frames(observation, np.zeros((1, self.rule.layout.width)), offered, ~offered)
        )
