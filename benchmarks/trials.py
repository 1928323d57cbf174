"""Trains as a user would, and scores the result on unseen seeds."""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import gndsl

EXAMPLES = Path(__file__).parents[1] / "examples"
GNDSL = [sys.executable, "-m", "gndsl"]


@contextmanager
def trained_here(net, env=None, **options) -> Iterator["gndsl.Run"]:
    """A run that is trained in this process, and lasts as long as the block."""
    with tempfile.TemporaryDirectory() as out:
        yield gndsl.train(net, env, out=out, **options)


@contextmanager
def trained(example: str, *options: object) -> Iterator[tuple[Path, dict]]:
    """A run folder that the command line wrote, and what its training cost."""
    with tempfile.TemporaryDirectory() as out:
        command = [*GNDSL, "train", EXAMPLES / f"{example}.gnet", "--out", out, *map(str, options)]
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        process.stderr.readline()  # the first line of progress follows the first frame
        first_frame = time.perf_counter() - began
        messages = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"training failed: {messages}")
        with Path(out, "metrics.csv").open() as file:
            last = list(csv.DictReader(file))[-1]
        cost = {
            "first_frame": first_frame,
            "frames": int(last["frames"]),
            "seconds": float(last["seconds"]),
            "megabytes": usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
        }
        yield Path(out), cost


def scored(run: Path, episodes: int, options: Sequence[str] = ()) -> dict:
    """The figures with the wrappers, and under "greedy" those of the weights alone."""

    def figures(*more: str) -> dict:
        command = [*GNDSL, "eval", run, "--json", "--episodes", str(episodes), *options, *more]
        return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)

    return figures() | {"greedy": figures("--greedy")}


def trial(example: str, episodes: int, *options: object) -> dict:
    with trained(example, *options) as (run, cost):
        return cost | scored(run, episodes)
