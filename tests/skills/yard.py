"""A small fixed world, and skills for it that are exact. Only the planner can then be at fault."""

from functools import cache
from itertools import count, product

import gymnasium
import numpy as np

import gndsl
from gndsl.agents.settings import Settings
from gndsl.agents.skills.assembly import SkillsAssembly
from gndsl.agents.skills.drawing import judge
from gndsl.agents.skills.recipe import skills_recipe
from gndsl.agents.skills.vocabulary import practice_plan
from gndsl.mdp.task import Task
from gndsl.mdp.translation import Translated
from gndsl.training.episodes import Episodes
from gndsl.training.evaluation import evaluate
from gndsl.worlds.opening import open_world
from gndsl.worlds.registry import Source
from gndsl.worlds.survey import survey

# The key `k` opens the door `D`. The switch `s` puts the lamp out for good. Nothing leaves the pit
# `p`. Only `x` leads to `e`.
MAP = [
    "a..s...b",
    ".#...#..",
    "...S..c.",
    "k#p#D#x#",
    "####d#e#",
]
MOVES = (1, 0), (-1, 0), (0, 1), (0, -1)
FLAGS = [*"abcdexp", "key", "lamp", "ghost"]
SPACE = f"space {{ {', '.join(FLAGS)}: bool }}\n"
START = 3, 2, False, True
STATES = list(product(range(8), range(5), (False, True), (False, True)))
LIMIT = 60


def move(state, action):
    x, y, key, lamp = state
    x2, y2 = x + MOVES[action][0], y + MOVES[action][1]
    cell = MAP[y2][x2] if 0 <= x2 < 8 and 0 <= y2 < 5 else "#"
    if cell == "#" or (cell == "D" and not key) or MAP[y][x] == "p":
        return state
    return x2, y2, key or cell == "k", lamp and cell != "s"


def facts(state):
    x, y, key, lamp = state
    return {name: MAP[y][x] == name for name in FLAGS} | {"key": key, "lamp": lamp}


class Yard(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 8, (4,))
    action_space = gymnasium.spaces.Discrete(4)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.state = START
        return np.array(START, np.float32), facts(START)

    def step(self, action):
        self.state = move(self.state, action)
        return np.array(self.state, np.float32), 0.0, False, False, facts(self.state)


def yard():
    return gymnasium.wrappers.TimeLimit(Yard(), LIMIT)


def best_possible(net):
    """The highest return, and the fewest steps in which it can be had, by dynamic programming."""
    rule = Task(gndsl.compile(net, "gnet"), exact_skills()[1].interface).rule

    @cache
    def step(progress, state):
        row = rule.first_rows(np.array([[facts(state)[f.name] for f in net.space]], float))
        outcome = rule.step(np.array([progress]), row)
        return int(outcome.state[0]), float(outcome.reward[0]), int(outcome.status[0])

    @cache
    def value(progress, state, left):
        found = [(0.0, 0)] * (not left)
        for after in {move(state, action) for action in range(4)} if left else ():
            onward, reward, status = step(progress, after)
            more, steps = (0, 0) if status else value(onward, after, left - 1)
            found.append((round(reward + more, 6), steps - 1))
        return max(found)

    most, steps = value(rule.start, START, LIMIT if net.continuing else 40)
    return most, -steps


class ExactValues:
    """Stands for `Skills.scores`, by value iteration on the true world."""

    def __init__(self, skills):
        self.discount, self.name = (
            skills.discount,
            next(iter(skills.vocabulary.task.interface.arrays)),
        )
        self.numbers = {state: number for number, state in enumerate(STATES)}
        self.after = np.array([[self.numbers[move(s, a)] for a in range(4)] for s in STATES])
        rows = np.array([[facts(state)[name] for name in FLAGS] for state in STATES], float)
        self.labels, self.tables = skills.vocabulary.labels(rows), {}

    def table(self, task):
        if task.tobytes() not in self.tables:
            reached, spoilt = judge(np.repeat(task[None], len(STATES), 0), self.labels)
            more = len(task) > 1 and task[1, 0].any()
            prize = self.table(task[1:]).max(axis=1) if more else 1
            values = np.full(len(STATES), float(not task[0, 0].any()))
            for _ in range(LIMIT):
                q = self.discount * np.where(reached, prize, values * ~spoilt)[self.after]
                values = q.max(axis=1)
            self.tables[task.tobytes()] = q
        return self.tables[task.tobytes()]

    def __call__(self, at, tasks):
        states = [self.numbers[tuple(seen)] for seen in at.observation[self.name].tolist()]
        q = np.array([self.table(t)[s] for t, s in zip(tasks, states, strict=True)]) + 1e-30
        return np.log(q / (1 - q))


@cache
def exact_skills(stages=1):
    """Their effects and arrivals are learned as usual, from practice with no update."""
    net = gndsl.loads(f"net Yard\n{SPACE}goal A when a\nstart -> A -> end")
    plan = practice_plan(gndsl.compile(net, "gnet"))
    interface = survey(Source(yard), plan)
    given = Settings(stages=stages, frames_per_update=1e9, warm_up=0, lanes=16, persistence=1)
    recipe = skills_recipe("skills", given, Task(plan, interface))
    task = Task(plan, recipe.as_played(interface))
    assembly = SkillsAssembly(recipe, task, 16)
    assembly.skills.scores = ExactValues(assembly.skills)
    learner, world = assembly.learner(), open_world(Source(yard), plan.space, task.interface)
    runner = Episodes(world, task, learner, count())
    while runner.frames < 4500:
        runner.step()
    world.close()
    return assembly, task


def planned(net, stages=1):
    """The episode that the planner plays, with no loop-breaking; and its policy."""
    assembly, home = exact_skills(stages)
    task = Translated(gndsl.compile(net, "gnet"), home)
    actor, world = (
        assembly.actor(True, task),
        open_world(Source(yard), task.plan.space, home.interface),
    )
    (episode,) = evaluate(world, task, actor, [0]).played
    world.close()
    return episode, actor.policy
