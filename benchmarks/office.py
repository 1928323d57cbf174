"""The office tasks: whether `gnet` takes the fewest steps, and how soon `qrm` and PyCRM do.

`qrm`'s table starts optimistic and PyCRM's at 0, so only the ratio with both optimistic is fair.
"""

import math
import time
from collections import deque
from functools import partial
from statistics import fmean

from harness import Bench
from peers import pycrm_office
from stepwise import learning
from trials import trained_here

import gndsl
from gndsl.worlds import office
from gndsl.worlds.registry import Source
from gndsl_compiler.resources import bundled

TASKS = "coffee", "mail", "both", "patrol"
EVERY = 128  # frames between looks at the greedy policy, for both learners
MOST_FRAMES = 30_000
PEER_FRAMES = 80_000
PEERS = {"optimistic": ("like for like", None), "tuned": ("table at 0 (unfair)", 5)}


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
    """The clock stops for each check."""
    brief = Source("office", {"max_steps": least})
    with learning(machine, "qrm", {}, seed, Source("office"), brief) as (runner, look):
        seconds, reached = 0.0, False
        while not reached and runner.frames < MOST_FRAMES:
            began, due = time.process_time(), runner.frames + EVERY
            while runner.frames < due:
                runner.step()
            seconds += time.process_time() - began
            reached = look().success == 1
    return {"reached": reached, "frames": runner.frames, "seconds": seconds}


def steps_of_gnet(net: gndsl.GoalNet, frames: int, seed: int) -> dict:
    with trained_here(net, frames=frames, seed=seed) as run:
        results = {
            "gnet": run.evaluate(episodes=1),
            "gnet, greedy": run.evaluate(episodes=1, greedy=True),
        }
    return {way: one.steps if one.success else math.inf for way, one in results.items()}


def fewest_steps(bench: Bench, name: str, net: gndsl.GoalNet, least: int) -> None:
    take = partial(steps_of_gnet, net, 5000 if bench.quick else MOST_FRAMES)
    runs = [bench.measure(f"{name} gnet {seed}", partial(take, seed)) for seed in bench.seeds(5)]
    for way in runs[0]:
        worst = max(run[way] for run in runs)
        bench.report(f"{name}: {way}, most steps", worst, most=least if way == "gnet" else None)


def compare(bench: Bench, name: str, machine, least: int) -> None:
    seeds = bench.seeds(5)
    ours = [bench.measure(f"{name} qrm {s}", lambda s=s: race(machine, least, s)) for s in seeds]
    bench.report(f"{name}: qrm, share optimal", fmean(run["reached"] for run in ours), least=1)
    bench.report(f"{name}: qrm, most frames", max(run["frames"] for run in ours), most=MOST_FRAMES)
    for unit in ("frames", "seconds"):
        bench.report(f"{name}: qrm, mean {unit}", fmean(run[unit] for run in ours))
    cap = 5000 if bench.quick else PEER_FRAMES
    for tuning, (conditions, target) in PEERS.items():
        theirs = [
            bench.measure(
                f"{name} pycrm {tuning} {s}",
                lambda s=s, t=tuning: pycrm_office.race(machine, least, t, s, cap, EVERY),
            )
            for s in seeds
        ]
        peer = f"{name}: PyCRM, {conditions}"
        bench.report(f"{peer}, share optimal", fmean(run["reached"] for run in theirs))
        for unit in ("frames", "seconds"):
            # A run that gave up counts with its cap, which understates the ratio.
            mine, other = (fmean(run[unit] for run in runs) for runs in (ours, theirs))
            bench.report(f"{peer}, mean {unit}", other)
            bench.report(f"{peer}, times as many {unit}", other / mine, least=target)


def main() -> None:
    bench = Bench("office", __doc__)
    for name in TASKS[:1] if bench.quick else TASKS:
        net = gndsl.load(bundled("examples") / f"office_{name}.gnet")
        machine = gndsl.compile(net, "qrm")
        bench.report(f"{name}: the fewest steps", least := shortest(machine))
        if bench.wants(f"{name} gnet"):
            fewest_steps(bench, name, net, least)
        if bench.wants(f"{name} race"):
            compare(bench, name, machine, least)
    bench.finish()


if __name__ == "__main__":
    main()
