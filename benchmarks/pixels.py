"""Four rooms and the kitchen from pixels, beside a control with blank frames. Linux only."""

import multiprocessing
import os
import re
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from blind import blinded
from harness import Bench
from trials import EXAMPLES, trained_here

import gndsl

# example -> (frames, least success)
TASKS = {"four_rooms": (100_000, 0.98), "kitchen": (100_000, 0.8)}


def trial(example: str, frames: int, episodes: int, blank: bool, seed: int) -> dict:
    net = gndsl.load(EXAMPLES / f"{example}.gnet")
    env = partial(blinded, net.env.id) if blank else None
    peaks: dict[str, int] = {}

    def note(_status: object) -> None:
        """Each process's own peak, workers included. getrusage would count ours in theirs."""
        own = str(os.getpid())
        for pid in [own, *Path(f"/proc/{own}/task/{own}/children").read_text().split()]:
            if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
                peaks[pid] = int(peak[1])

    with trained_here(net, env, obs="pixels", frames=frames, seed=seed, on_progress=note) as run:
        result = run.evaluate(episodes=episodes).model_dump()
        if not blank:
            result["greedy"] = run.evaluate(episodes=episodes, greedy=True).success
    megabytes = sum(peaks.values()) / 1024
    return result | {"seconds": run.status.seconds, "megabytes": megabytes}


def alone(*arguments: object) -> dict:
    """A process for each trial, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(trial, *arguments).result()


def main() -> None:
    bench = Bench("pixels", __doc__)
    for example, (frames, least) in TASKS.items():
        budget = (1000, 5) if bench.quick else (frames, 300)
        for blank in (False, True):
            name = f"{example}, {'blank frames' if blank else 'pixels'}"
            for seed in bench.seeds(1) if bench.wants(name) else ():
                key = f"{name}, seed {seed}"
                result = bench.measure(key, partial(alone, example, *budget, blank, seed))
                bench.report(f"{key}: success", result["success"], least=None if blank else least)
                bench.report(f"{key}: steps", result["steps"])
                bench.report(f"{key}: minutes", result["seconds"] / 60, most=20)
                if not blank:
                    bench.report(f"{key}: success, greedy", result["greedy"])
                    bench.report(f"{key}: peak megabytes", result["megabytes"], most=4000)
    bench.finish()


if __name__ == "__main__":
    main()
