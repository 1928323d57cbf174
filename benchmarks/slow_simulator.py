"""Training on simulators that are slow to reset, to step or to start: overhead, and stopping."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from harness import Bench

SPEC = """
net Field
space { agent: point from "obs[0:2]"; flag: point from "obs[2:4]" }
goal Flag when agent == flag
start -> Flag -> end
"""
SIDE, MOVES = 7, np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
DELAYS = {
    "0.5 s reset": {"reset": 0.5},
    "20 ms step": {"step": 0.02},
    "3 s constructor": {"make": 3.0},
}
VALIDATION_SEEDS = range(1_000_000_000, 1_500_000_000)


class Field(gymnasium.Env[Any, Any]):
    """Walk to a flag. It notes when each episode begins, with its seed."""

    observation_space = gymnasium.spaces.Box(0, SIDE, (4,), np.float32)
    action_space = gymnasium.spaces.Discrete(len(MOVES))

    def __init__(self, log: str, make: float = 0, reset: float = 0, step: float = 0) -> None:
        self._log, self._reset, self._step = Path(log), reset, step
        self._note("make")
        time.sleep(make)

    def _note(self, event: str) -> None:
        with self._log.open("a") as log:
            print(event, file=log)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._note("validation" if (seed or 0) in VALIDATION_SEEDS else "reset")
        time.sleep(self._reset)
        self._places = self.np_random.integers(SIDE, size=4).astype(np.float32)
        return self._places.copy(), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        time.sleep(self._step)
        self._places[:2] = np.clip(self._places[:2] + MOVES[action], 0, SIDE - 1)
        return self._places.copy(), 0.0, False, False, {}


gymnasium.register("SlowField-v0", Field, max_episode_steps=40)


@contextmanager
def training(delays: dict[str, float]) -> Iterator[tuple[subprocess.Popen[str], Path]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "field.gnet").write_text(SPEC)
        (folder / "log").touch()
        command = ["train", "field.gnet", "--env", "slow_simulator:SlowField-v0", "--out", "run"]
        for key, value in {**delays, "log": "log"}.items():
            command += ["--env-arg", f"{key}={json.dumps(value)}"]
        path = os.pathsep.join([str(Path(__file__).resolve().parent), *sys.path[1:]])
        with subprocess.Popen(
            [sys.executable, "-m", "gndsl", *command],
            cwd=folder,
            env={**os.environ, "PYTHONPATH": path},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                yield process, folder
            finally:
                process.terminate()


def first_progress(delays: dict[str, float]) -> float:
    began = time.perf_counter()
    with training(delays) as (process, _):
        assert process.stderr
        next(line for line in process.stderr if "frames" in line)
        return time.perf_counter() - began


def stop(delays: dict[str, float], event: str, count: int) -> float:
    """Seconds from SIGTERM, sent once the log holds `event` so often, to the end of the process."""
    with training(delays) as (process, folder):
        while (folder / "log").read_text().split().count(event) < count:
            assert process.poll() is None
            time.sleep(0.02)
        began = time.perf_counter()
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
        assert (folder / "run" / "checkpoint.safetensors").exists()
        return time.perf_counter() - began


def overhead(delays: dict[str, float], seconds: float) -> dict[str, float]:
    """Start-up runs to the first frame. Validation is timed where the loop calls it."""
    began = time.perf_counter()
    import gndsl
    from gndsl.training.validation import Validator

    check, spent, first_frame = Validator.check, [], []

    def timed(*arguments: Any) -> Any:
        start = time.perf_counter()
        result = check(*arguments)
        spent.append(time.perf_counter() - start)
        return result

    def note(status: Any) -> None:
        if status.frames and not first_frame:
            first_frame.append(time.perf_counter() - began)

    Validator.check = timed
    try:
        with tempfile.TemporaryDirectory() as folder:
            run = gndsl.train(
                gndsl.loads(SPEC),
                "SlowField-v0",
                env_args={**delays, "log": f"{folder}/log"},
                seconds=seconds,
                out=f"{folder}/run",
                on_progress=note,
            )
    finally:
        Validator.check = check
    return {
        "share": (first_frame[0] + sum(spent)) / (time.perf_counter() - began),
        "frames": run.status.frames,
        "success": run.status.best.success,
    }


def main() -> None:
    bench = Bench("slow_simulator", __doc__)
    cases = {"0.3 s reset": {"reset": 0.3}} if bench.quick else DELAYS
    for name, delays in cases.items():
        result = bench.measure(name, partial(overhead, delays, 4 if bench.quick else 120))
        bench.report(f"{name}: share of start-up and validation", result["share"], most=0.2)
        bench.report(f"{name}: frames", result["frames"])
        bench.report(f"{name}: success in validation", result["success"])
        seconds = bench.measure(f"{name}, progress", partial(first_progress, delays))
        bench.report(f"{name}: seconds to the first line of progress", seconds, most=5)
    name, delays = next(iter(cases.items()))
    moments = {
        "the survey": ("reset", 1),
        "the lanes' start": ("make", 3),
        "training": ("reset", 10),
    }
    if not bench.quick:
        moments["validation"] = ("validation", 1)
    for moment, (event, count) in moments.items():
        seconds = bench.measure(f"stop in {moment}", partial(stop, delays, event, count))
        bench.report(f"{name}: seconds to save and end, SIGTERM in {moment}", seconds, most=3)
    bench.finish()


if __name__ == "__main__":
    main()
