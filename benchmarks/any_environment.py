"""The default agent with partial views, sets, continuous actions and Crafter.

Each figure is the median of 3 seeds on unseen episodes, but Crafter's, which is one seed's score
over all its training episodes. Memory is that of the trainer and its workers together.
"""

import math
import os
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple
from unittest import mock

from harness import Bench
from trials import scored, trained

from gndsl.training.seeds import TRAINING_BEGINS

MOST_MEGABYTES = 2000
QUICK_FRAMES = 3000
CRAFTER_FRAMES, CRAFTER_SCORE, CRAFTER_SECONDS = 1_000_000, 25, 1800
UNLOCKS = "GNDSL_BENCHMARK_UNLOCKS"
"""The variable that names the file in which Crafter's copies note their achievements."""


class Part(NamedTuple):
    example: str
    frames: int
    least: float
    figure: str = "success"
    obs: str = "state"
    episodes: int = 500
    most_seconds: float | None = None


PARTS = {
    "partial MultiRoom-N6": Part("partial/multi_room", 200_000, 0.98, obs="partial"),
    "partial KeyCorridorS4R3": Part("partial/key_corridor", 300_000, 0.98, obs="partial"),
    "partial ObstructedMaze-1Dlhb": Part("partial/obstructed_1dlhb", 400_000, 0.98, obs="partial"),
    "partial ObstructedMaze-2Dlh": Part("partial/obstructed_2dlh", 2_000_000, 0.9, obs="partial"),
    "partial MemoryS7": Part("partial/memory", 1_000_000, 0.95, obs="partial"),
    "water": Part("water", 1_000_000, 0.9),
    "HalfCheetah laps": Part("cheetah_laps", 1_000_000, 8.31, "reward a step", "state", 30, 900),
    "HalfCheetah marks": Part("cheetah_marks", 1_000_000, 8.89, "reward a step", "state", 100, 900),
    "PointMaze_Large": Part("point_maze", 500_000, 0.95, episodes=300),
    "FetchPickAndPlace": Part("pick_and_place", 200_000, 0.95, episodes=300),
}


def _megabytes_below(pid: int) -> float:
    """Resident in all of a process's descendants. It is 0 except on Linux."""
    total = 0.0
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):  # a process may end at any moment
            for child in map(int, listing.read_text().split()):
                pages = int(Path(f"/proc/{child}/statm").read_text().split()[1])
                total += pages * os.sysconf("SC_PAGE_SIZE") / 2**20 + _megabytes_below(child)
    return total


@contextmanager
def trained_with_workers(example: str, *options: object) -> Iterator[tuple[Path, dict]]:
    """As `trained`, whose peak is that of the largest process alone."""
    samples, over = [0.0], threading.Event()

    def watch() -> None:
        while not over.wait(0.5):
            samples.append(_megabytes_below(os.getpid()))

    threading.Thread(target=watch, daemon=True).start()
    try:
        with trained(example, *options) as (run, cost):
            over.set()
            yield run, cost | {"megabytes": max(cost["megabytes"], *samples)}
    finally:
        over.set()


def trial(part: Part, seed: int) -> dict:
    options = "--obs", part.obs, "--frames", part.frames, "--seed", seed
    with trained_with_workers(part.example, *options) as (run, cost):
        result = cost | scored(run, part.episodes)
    for figures in (result, result["greedy"]):
        figures["reward a step"] = figures["return"] / figures["steps"]
    return result


def note_unlocks(env, obs, info) -> dict:
    """A labeller that adds no fact. It writes a line as a training episode starts or unlocks."""
    names = info["unlocked"] if env.unwrapped.steps else ["start"]
    if names and env.np_random_seed >= TRAINING_BEGINS:
        with Path(os.environ[UNLOCKS]).open("a") as file:
            file.write("".join(f"{name}\n" for name in names))
    return {}


def crafter_trial(frames: int) -> dict:
    from crafter.constants import achievements

    with tempfile.NamedTemporaryFile("r") as unlocks:
        path = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
        options = "--frames", frames, "--labeller", "any_environment:note_unlocks"
        with (
            mock.patch.dict(os.environ, {UNLOCKS: unlocks.name, "PYTHONPATH": path}),
            trained_with_workers("crafter", *options) as (_, cost),
        ):
            counts = Counter(unlocks.read().split())
    rates = {name: 100 * counts[name] / counts["start"] for name in achievements}
    score = math.expm1(fmean(map(math.log1p, rates.values())))
    return cost | {"episodes": counts["start"], "rates": rates, "score": score}


def main() -> None:
    bench = Bench("any_environment", __doc__)
    for name in bench.wanted(PARTS):
        part = PARTS[name]
        part = part._replace(frames=QUICK_FRAMES, episodes=2) if bench.quick else part
        results = [
            bench.measure(f"{name} {seed}", partial(trial, part, seed)) for seed in bench.seeds(3)
        ]
        column = {key: [result[key] for result in results] for key in results[0]}
        figures, greedy = column[part.figure], [one[part.figure] for one in column["greedy"]]
        bench.report(f"{name}: median {part.figure}", median(figures), least=part.least)
        bench.report(f"{name}: worst {part.figure}", min(figures))
        bench.report(f"{name}: median {part.figure}, greedy", median(greedy))
        bench.report(f"{name}: median seconds", median(column["seconds"]), most=part.most_seconds)
        bench.report(f"{name}: peak megabytes", max(column["megabytes"]), most=MOST_MEGABYTES)
    if bench.wants("Crafter"):
        frames = QUICK_FRAMES if bench.quick else CRAFTER_FRAMES
        result = bench.measure("Crafter", partial(crafter_trial, frames))
        for achievement, rate in result["rates"].items():
            bench.report(f"Crafter: {achievement}, in percent", rate)
        bench.report("Crafter: training episodes", result["episodes"])
        bench.report("Crafter: score from kinds, not pixels", result["score"], least=CRAFTER_SCORE)
        bench.report("Crafter: seconds", result["seconds"], most=CRAFTER_SECONDS)
        bench.report("Crafter: peak megabytes", result["megabytes"], most=MOST_MEGABYTES)
    bench.finish()


if __name__ == "__main__":
    main()
