"""`--agent skills`: trains once in each world, and then carries out tasks that it never trained on.

Times are CPU seconds.
"""

import logging
import sys
import time
from functools import partial
from pathlib import Path
from statistics import fmean, quantiles

import errands
import gymnasium
import numpy as np
from harness import Bench
from trials import EXAMPLES, trained_here

import gndsl
from gndsl.worlds.tasks import letters
from gndsl_compiler.formats.importing import import_formula
from gndsl_compiler.semantics.batch import RUNNING, SUCCEEDED, BatchRule

sys.path.append(str(Path(__file__).parents[1]))

from tests.support.formulas import PUBLISHED

LETTERS, FLAT = (
    [gndsl.loads(import_formula(formula)) for formula in five]
    for five in (PUBLISHED[:5], PUBLISHED[5:10])
)
DEEP_LTL_STEPS = 79.7, 52.8, 71.8, 43.9, 37.0
FRAMES = {"letters": 150_000, "flat": 500_000, "kitchen": 300_000, "door-key": 100_000}
WIDE = 30


def trial(bench: Bench, example: str, frames: int, nets: list, seed: int, **options) -> dict:
    episodes = 8 if bench.quick else options.pop("episodes", 500)
    options.pop("episodes", None)
    began, spec = time.process_time(), EXAMPLES / f"{example}.gnet"
    frames = 3000 if bench.quick else frames
    with trained_here(spec, agent="skills", frames=frames, seed=seed, **options) as run:
        seconds = time.process_time() - began
        results = [
            run.evaluate(episodes=episodes, net=net) for net in nets[: 2 if bench.quick else None]
        ]
    return {
        "seconds": seconds,
        "success": [one.success for one in results],
        "steps": [one.steps for one in results],
    }


def means(bench: Bench, name: str, take, seeds: int = 3) -> dict:
    """Over the seeds."""
    runs = [bench.measure(f"{name} {seed}", partial(take, seed)) for seed in bench.seeds(seeds)]
    return {key: np.mean([run[key] for run in runs], axis=0) for key in runs[0]}


def fewest_steps(net: gndsl.GoalNet, episodes: int) -> float:
    """In LetterWorld, by breadth-first search over cells and states of the net."""
    rule, world, total = BatchRule(net), gndsl.make("letters").unwrapped, 0
    outcomes: dict = {}

    def step(state: int, letter: str | None) -> tuple[int, int]:
        if (state, letter) not in outcomes:
            row = rule.first_rows(np.array([[one.name == letter for one in net.space]], float))
            found = rule.step(np.array([state]), row)
            outcomes[state, letter] = int(found.state[0]), int(found.status[0])
        return outcomes[state, letter]

    for seed in range(episodes):
        world.reset(seed=seed)
        layer, seen = {(world.cell, rule.start, RUNNING)}, set()
        while layer and all(status != SUCCEEDED for *_, status in layer):
            seen, total = seen | layer, total + 1
            cells = (
                (((x + right) % letters.SIDE, (y + down) % letters.SIDE), state)
                for (x, y), state, status in layer
                for right, down in letters.MOVES
                if status == RUNNING
            )
            layer = {(at, *step(state, world.letters.get(at))) for at, state in cells} - seen
    return total / episodes


def letter_world(bench: Bench) -> None:
    take = partial(trial, bench, "letters", FRAMES["letters"], LETTERS)
    if bench.wants("letters"):
        found = means(bench, "letters", take)
        fewest = [fewest_steps(net, 8 if bench.quick else 500) for net in LETTERS]
        for number, success in enumerate(found["success"]):
            bench.report(f"letters, formula {number + 1}: success", success)
            bench.report(f"letters, formula {number + 1}: steps", found["steps"][number])
            bench.report(f"letters, formula {number + 1}: the fewest steps", fewest[number])
        bench.report("letters: success", found["success"].mean(), least=0.995)
        bench.report("letters: steps", found["steps"].mean(), most=7)
        bench.report("letters: the fewest steps", fmean(fewest))
        bench.report("letters: seconds of training", found["seconds"], most=60)
    if bench.wants("ablation, one stage"):
        found = means(bench, "one stage", partial(take, settings={"stages": 1}), seeds=1)
        for name, values in found.items():
            bench.report(f"letters with one stage: {name}", values.mean())


def flat_world(bench: Bench) -> None:
    for name in bench.wanted(["flat, discrete", "flat, continuous"]):
        arguments = {"continuous": name.endswith("continuous")}
        take = partial(trial, bench, "flat", FRAMES["flat"], FLAT, env_args=arguments)
        found = means(bench, name, take)
        for number, success in enumerate(found["success"]):
            what = f"{name}, formula {number + 1}"
            bench.report(f"{what}: success", success, least=0.99)
            bench.report(f"{what}: steps", found["steps"][number], most=DEEP_LTL_STEPS[number])
        bench.report(f"{name}: seconds of training", found["seconds"])


def random_nets(bench: Bench) -> None:
    worlds = {
        "kitchen": ("kitchen_skills", errands.KITCHEN, None),
        "door-key": ("door_key", errands.DOOR_KEY, "MiniGrid-DoorKey-8x8-v0"),
    }
    for name in bench.wanted(worlds):
        example, level, env = worlds[name]
        nets, episodes = errands.random_nets(level, 50, seed=0), bench.options.episodes
        take = partial(trial, bench, example, FRAMES[name], nets, env=env, episodes=episodes)
        found = means(bench, f"{name}, {episodes} episodes", take)
        bench.report(f"{name}, 50 random nets: success", found["success"].mean(), least=0.95)
        bench.report(f"{name}: success of the worst net", found["success"].min())
        bench.report(f"{name}: steps", found["steps"].mean())
        bench.report(f"{name}: seconds of training", found["seconds"])


class Lamps(gymnasium.Env):
    """A lamp on every second cell of a board. One that is stepped on stays lit: 2^30 labels."""

    observation_space = gymnasium.spaces.MultiDiscrete([10, 6])
    action_space = gymnasium.spaces.Discrete(4)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.lit = np.array([1, 0]), dict.fromkeys((f"p{n}" for n in range(WIDE)), False)
        return self.cell, dict(self.lit)

    def step(self, action):
        x, y = self.cell = np.clip(self.cell + letters.MOVES[action], 0, (9, 5))
        self.lit[f"p{5 * y + x // 2}"] |= bool((x + y) % 2 == 0)
        return self.cell, 0.0, False, False, dict(self.lit)


def lamps() -> gymnasium.Env:
    return gymnasium.wrappers.TimeLimit(Lamps(), 150)


def wide_group(bench: Bench, make, flags: list[str]) -> dict:
    """From the text of a new spec. A step leaves out the environment's own."""
    space = f"net Wide\nspace {{ {', '.join(flags)}: bool }}\n"
    goals = "".join(f"goal G{n} when {flags[n % len(flags)]}\n" for n in range(WIDE))
    text = f"{space}{goals}start -> {' & '.join(f'G{n}' for n in range(WIDE))} -> end"
    frames, steps, won = 3000 if bench.quick else 30_000, [], []
    with trained_here(gndsl.loads(text), make, agent="skills", frames=frames) as run:
        env, began, first = make(), time.process_time(), None
        agent = gndsl.load_agent(run.path, env, net=gndsl.loads(text))
        for seed in range(1 if bench.quick else 10):
            action, truncated = agent.start(*env.reset(seed=seed)), False
            first = first or time.process_time() - began
            while agent.status == "running" and not truncated:
                result = *_, truncated, _ = env.step(action)
                began = time.process_time()
                action = agent.step(*result)
                steps.append(1000 * (time.process_time() - began))
            won.append(agent.status == "succeeded")
    slow = quantiles(steps, n=100)[-1]
    return {"first": first, "mean": fmean(steps), "slow": slow, "success": fmean(won)}


def wide_groups(bench: Bench) -> None:
    worlds = {
        "wide, 12 flags": (partial(gndsl.make, "letters"), list(letters.LETTERS)),
        "wide, 30 lamps": (lamps, [f"p{n}" for n in range(WIDE)]),
    }
    for name in bench.wanted(worlds):
        found = bench.measure(name, partial(wide_group, bench, *worlds[name]))
        bench.report(f"{name}: seconds to the first action", found["first"], most=1)
        bench.report(f"{name}: mean milliseconds a step", found["mean"], most=2)
        bench.report(f"{name}: 99th percentile", found["slow"])
        bench.report(f"{name}: success", found["success"])


def main() -> None:
    episodes = {"type": int, "default": 500, "help": "for each random net"}
    bench = Bench("skills", __doc__, episodes=episodes)
    logging.getLogger("gndsl").setLevel(logging.ERROR if bench.quick else logging.WARNING)
    for part in (letter_world, flat_world, random_nets, wide_groups):
        part(bench)
    bench.finish()


if __name__ == "__main__":
    main()
