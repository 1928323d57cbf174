"""How soon `qrm` and PyCRM's counterfactual learner find the shortest way on the office tasks."""

import time
from collections import deque
from contextlib import closing
from statistics import fmean

from harness import Bench
from peers import pycrm_office

import gndsl
from gndsl.agents.assembly import Assembly
from gndsl.agents.recipes import choose_recipe
from gndsl.mdp.task import Task
from gndsl.training.episodes import PATIENCE, Episodes
from gndsl.training.evaluation import evaluate
from gndsl.training.seeds import training_seeds
from gndsl.worlds import office
from gndsl.worlds.registry import Source
from gndsl.worlds.survey import survey
from gndsl.worlds.world import World
from gndsl_compiler.resources import bundled

TASKS = "coffee", "mail", "both", "patrol"
EVERY = 128  # frames between looks at the greedy policy, for both learners
MOST_FRAMES = 30_000
PEER_FRAMES = 80_000


def shortest(machine) -> int:
    """The fewest steps to success, by breadth-first search over cells and machine states."""
    steps = {(office.START, 0): 0}
    queue = deque(steps)
    while True:
        cell, state = here = queue.popleft()
        if machine.states[state].status == "succeeded":
            return steps[here]
        for action in range(4) if machine.states[state].status == "running" else ():
            ahead = office.move(cell, action)
            truth = [ahead in office.THINGS[one.name][0] for one in machine.propositions]
            there = ahead, machine.transition(state, truth.__getitem__).to
            if there not in steps:
                steps[there] = steps[here] + 1
                queue.append(there)


def race(machine, least: int, seed: int) -> dict:
    """`gndsl train`'s learner and settings, checked more often. The clock stops for each check."""
    source = Source("office")
    found = survey(source, machine)
    recipe = choose_recipe("qrm", gndsl.Settings(), Task(machine, found), source)
    task = Task(machine, recipe.as_played(found))
    brief = Source("office", {"max_steps": least})
    with (
        closing(World(source, machine.space, task.interface)) as world,
        closing(World(brief, machine.space, task.interface)) as judge,
    ):
        learner = Assembly(recipe, task, world.size, seed).learner()
        policy = Assembly(recipe, task, judge.size).actor()
        runner = Episodes(world, task, learner, training_seeds(seed), PATIENCE)
        seconds, reached = 0.0, False
        while not reached and runner.frames < MOST_FRAMES:
            began, due = time.process_time(), runner.frames + EVERY
            while runner.frames < due:
                runner.step()
            seconds += time.process_time() - began
            policy.load_weights(learner.weights())
            reached = evaluate(judge, task, policy, [0]).success == 1
    return {"reached": reached, "frames": runner.frames, "seconds": seconds}


def compare(bench: Bench, name: str) -> None:
    machine = gndsl.compile(gndsl.load(bundled("examples") / f"office_{name}.gnet"), "qrm")
    least, seeds = shortest(machine), range(1 if bench.quick else 5)
    ours = [bench.measure(f"{name} qrm {s}", lambda s=s: race(machine, least, s)) for s in seeds]
    bench.report(f"{name}: the fewest steps", least)
    bench.report(f"{name}: qrm, share optimal", fmean(run["reached"] for run in ours), least=1)
    bench.report(f"{name}: qrm, most frames", max(run["frames"] for run in ours), most=MOST_FRAMES)
    for unit in ("frames", "seconds"):
        bench.report(f"{name}: qrm, mean {unit}", fmean(run[unit] for run in ours))
    cap = 5000 if bench.quick else PEER_FRAMES
    for tuning in pycrm_office.TUNINGS:
        theirs = [
            bench.measure(
                f"{name} pycrm {tuning} {s}",
                lambda s=s, t=tuning: pycrm_office.race(machine, least, t, s, cap, EVERY),
            )
            for s in seeds
        ]
        peer, target = f"{name}: PyCRM, {tuning}", 5 if tuning == "tuned" else None
        bench.report(f"{peer}, share optimal", fmean(run["reached"] for run in theirs))
        for unit in ("frames", "seconds"):
            # A run that gave up counts with its cap, which understates the ratio.
            mine, other = (fmean(run[unit] for run in runs) for runs in (ours, theirs))
            bench.report(f"{peer}, mean {unit}", other)
            bench.report(f"{peer}, times as many {unit}", other / mine, least=target)


def main() -> None:
    bench = Bench("office", __doc__)
    for name in TASKS[:1] if bench.quick else TASKS:
        compare(bench, name)
    bench.finish()


if __name__ == "__main__":
    main()
