"""How long the commands and calls that use a run take, at a usual size and at ten times it."""

import csv
import json
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from statistics import median

from harness import Bench, time_command

import gndsl

TWO_KEYS = Path(__file__).parents[1] / "examples" / "two_keys.gnet"
STEPS_A_GOAL = 4


def chain(goals: int) -> str:
    """Each goal holds after a few more steps, so that even an untrained agent passes them all."""
    names = [f"G{i}" for i in range(goals)]
    lines = ["net Chain", 'env "two-keys"', "space {", "agent: pose"]
    lines += [f'p{i}: point from "goal"' for i in range(goals)] + ["}"]
    lines += [f"goal G{i} when steps > {STEPS_A_GOAL * i} toward p{i}" for i in range(goals)]
    return "\n".join([*lines, " -> ".join(["start", *names, "end"])])


def guesses(candidates: int) -> str:
    lines = ['net Guesses\nenv "maze"\nspace { agent, exit: point }']
    lines += ["goal Exit when agent == exit\nstart -> Exit -> end"]
    lines += [f"candidate C{i} when agent == ({i % 15}, {i // 15})" for i in range(candidates)]
    return "\n".join(lines)


def time_call(call: Callable[[], object], repeats: int = 5) -> float:
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - began)
    return median(seconds)


class Cases:
    """Each case takes a size and gives seconds. It makes the runs that it needs, untimed."""

    def __init__(self, folder: Path, frames: int) -> None:
        self._folder, self._frames = folder, frames
        self._trained = cache(self._train)

    def _new(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._folder))

    def _train(self, text: str, frames: int = 64, agent: str = "gnet") -> Path:
        return gndsl.train(gndsl.loads(text), agent=agent, frames=frames, out=self._new()).path

    def _two_keys(self, frames: int) -> Path:
        return self._trained(TWO_KEYS.read_text("utf-8"), frames)

    def _command(self, *arguments: object) -> float:
        return time_command(list(map(str, arguments)), repeats=1)

    def _report(self, runs: int = 5, rows: int = 20, goals: int = 5) -> float:
        copies = [self._new() / "run" for _ in range(runs)]
        for seed, copy in enumerate(copies):
            shutil.copytree(self._trained(chain(goals)), copy)
            manifest = json.loads((copy / "run.json").read_bytes())
            (copy / "run.json").write_text(json.dumps(manifest | {"seed": seed}))
            (row,) = csv.DictReader((copy / "metrics.csv").read_text().splitlines())
            with (copy / "metrics.csv").open("w", newline="") as file:
                writer = csv.DictWriter(file, row)
                writer.writeheader()
                for check in range(1, rows + 1):
                    axes = dict.fromkeys(("frames", "episodes", "seconds"), 1000 * check + seed)
                    shares = [name for name in row if name.startswith(("goal", "validation_s"))]
                    writer.writerow(row | axes | dict.fromkeys(shares, check / (rows + seed)))
        return self._command("report", *copies, "-o", self._new() / "report.html")

    def facts(self, cells: int) -> float:
        size = f"size={round(cells**0.5)}"
        return self._command("facts", "--env", "MiniGrid-DoorKey-8x8-v0", "--env-arg", size)

    def train(self, goals: int) -> float:
        spec = self._new() / "chain.gnet"
        spec.write_text(chain(goals))
        return self._command("train", spec, "--frames", 1, "--out", self._new())

    def resume(self, frames: int) -> float:
        return self._command("train", self._two_keys(frames), "--resume")

    def eval(self, episodes: int) -> float:
        return self._command("eval", self._two_keys(self._frames), "--episodes", episodes)

    def play(self, goals: int) -> float:
        return self._command("play", self._trained(chain(goals)), "-o", self._new() / "a.gif")

    def report_runs(self, runs: int) -> float:
        return self._report(runs=runs)

    def report_rows(self, rows: int) -> float:
        return self._report(rows=rows)

    def report_goals(self, goals: int) -> float:
        return self._report(goals=goals)

    def compare(self, seeds: int) -> float:
        options = ["--agents", "gnet", "--seeds", seeds, "--frames", 64, "--episodes", 32]
        spec = self._new() / "chain.gnet"
        spec.write_text(chain(5))
        return self._command("compare", spec, *options, "--jobs", 1, "--out", self._new())

    def refine(self, candidates: int) -> float:
        run = self._trained(guesses(candidates), agent="haigo")
        return self._command("refine", run, "-o", self._new() / "refined.gnet")

    def open(self, goals: int) -> float:
        return time_call(partial(gndsl.Run, self._trained(chain(goals))))

    def evaluate(self, episodes: int) -> float:
        run = gndsl.Run(self._two_keys(self._frames))
        return time_call(partial(run.evaluate, episodes=episodes), repeats=3)

    def load_agent(self, goals: int) -> float:
        run, env = self._trained(chain(goals)), gndsl.make("two-keys")
        return time_call(partial(gndsl.load_agent, run, env))

    def act(self, goals: int) -> float:
        env = gndsl.make("two-keys")
        agent = gndsl.load_agent(self._trained(chain(goals)), env)
        seconds = []
        for seed in range(10):
            action = agent.start(*env.reset(seed=seed))
            while agent.status == "running":
                result, began = env.step(action), time.perf_counter()
                action = agent.step(*result)
                seconds.append(time.perf_counter() - began)
        return median(seconds)


def main() -> None:
    bench = Bench("commands", __doc__)
    frames, scales = (2000, [1]) if bench.quick else (20_000, [1, 10])
    with tempfile.TemporaryDirectory() as folder:
        cases = Cases(Path(folder), frames)
        for what, case, usual in [
            ("gndsl facts, a level of {} cells", cases.facts, 64),
            ("gndsl train for one frame, {} goals", cases.train, 5),
            ("gndsl train --resume, a checkpoint of {} frames", cases.resume, frames),
            ("gndsl eval, {} episodes", cases.eval, 10 if bench.quick else 1000),
            ("gndsl play, {} goals", cases.play, 5),
            ("gndsl report, {} runs", cases.report_runs, 10),
            ("gndsl report, {} rows of metrics", cases.report_rows, 20),
            ("gndsl report, {} goals", cases.report_goals, 5),
            ("gndsl compare, {} runs of 64 frames, one at a time", cases.compare, 2),
            ("gndsl refine, {} candidates", cases.refine, 12),
            ("Run, {} goals", cases.open, 5),
            ("Run.evaluate, {} episodes", cases.evaluate, 10 if bench.quick else 100),
            ("load_agent, {} goals", cases.load_agent, 5),
            ("Agent.step, {} goals", cases.act, 5),
        ]:
            for size in (usual * scale for scale in scales):
                label = what.format(f"{size:,}")
                bench.report(f"{label} (s)", bench.measure(label, partial(case, size)))
    bench.finish()


if __name__ == "__main__":
    main()
