"""Each aid left out in turn, on tasks with and without positions: does it gain 10% anywhere?

A policy's quality is its score or success; where the optimum is known, its share of the
best return. Its shortfall is 1 less that. An aid's gain is the share that it saves of one of four
costs: the mean shortfall over training and the frames to a level, both from the validation curve;
and the final shortfall on unseen seeds, with the wrappers and without.
"""

import sys
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from curves import frames_to, mean_height, validation_curve
from harness import Bench
from trials import EXAMPLES, trained_here

import gndsl
from gndsl.agents.parts import AIDS

sys.path.append(str(Path(__file__).parents[1]))

from tests.support import small_worlds

LEAST_GAIN = 0.1
LEVEL = 0.9
"""Of the final quality with every aid."""
LEAST_SHORTFALL = 0.05
"""Gains are shares of at least this, so that noise between two near-perfect runs is no gain."""
EPISODES = 64
COSTS = "mean shortfall", "frames", "final shortfall", "greedy shortfall"

WHOLE = {"all aids": {"aids": False}, "objective": {"objective": "goals"}}
VALUES = "chances", "duelling", "averaging", "action_gap", "sprint"
CHOICES = "every_next_goal", "every_frame", "choosing_again"
IN_PART = "noise", "rewarding_sequences"


class Trial(NamedTuple):
    net: gndsl.GoalNet
    frames: int
    left_out: tuple[str, ...]  # what can change something here
    env: Callable | None = None
    agent: str = "gnet"
    table: bool | None = None
    best_return: float | None = None
    obs: str = "state"
    figure: str = "score"
    episodes: int = EPISODES


def trials() -> dict[str, Trial]:
    def example(name: str) -> gndsl.GoalNet:
        return gndsl.load(EXAMPLES / f"{name}.gnet")

    cases = (small_worlds.case(seed, box=True) for seed in count())
    case = next(one for one in cases if {"choice", "costly cells"} <= set(one.kinds))
    on_a_map = "near_hindsight", "action_offers", "revisit_penalty", "giving_up"
    in_rooms = "all aids", "own_frame", "edges", "near_hindsight", "choosing_again"
    return {
        "two keys": Trial(example("two_keys"), 15_000, (*VALUES, *CHOICES, *on_a_map)),
        "four rooms": Trial(example("four_rooms"), 45_000, in_rooms),
        # These two save the few episodes that would time out, which a mean score hardly shows.
        "rooms to the end": Trial(
            example("four_rooms"), 100_000, ("roaming", "detours"), figure="success", episodes=600
        ),
        "point maze": Trial(example("point_maze"), 60_000, ("places",)),
        "partial rooms": Trial(example("partial/multi_room"), 70_000, IN_PART, obs="partial"),
        "cheetah": Trial(example("cheetah_marks"), 80_000, ("margins",)),
        "qrm with a key": Trial(example("door_key"), 30_000, ("own_state",), agent="qrm"),
        "qrm in the kitchen": Trial(example("kitchen"), 30_000, ("own_state",), agent="qrm"),
        "mountain car": Trial(example("mountain_car"), 25_000, VALUES),
        "costly choice": Trial(
            gndsl.loads(case.spec),
            20_000,
            (*WHOLE, *CHOICES),
            case.env,
            table=False,
            best_return=case.optimum.mean_return,
        ),
    }


def train(trial: Trial, without: str | None, frames: int, episodes: int, seed: int) -> dict:
    settings = WHOLE.get(without) or {"without": [without] if without else []}
    settings = settings | ({} if trial.table is None else {"table": trial.table})
    figure, unit = ("return", trial.best_return) if trial.best_return else (trial.figure, 1)
    options = {"agent": trial.agent, "settings": settings, "frames": frames, "seed": seed}
    with trained_here(trial.net, trial.env, obs=trial.obs, **options) as run:
        at, values = validation_curve(run.path, figure)
        final, greedy = (
            run.evaluate(episodes=episodes, greedy=greedy).model_dump()[figure] / unit
            for greedy in (False, True)
        )
    return {"curve": [at, [value / unit for value in values]], "final": final, "greedy": greedy}


def costs(run: dict, level: float) -> list[float]:
    """As `COSTS` names them. A run that never reaches the level counts as its whole budget."""
    frames = frames_to(level, run["curve"]) or run["curve"][0][-1]
    return [1 - mean_height(run["curve"]), frames, 1 - run["final"], 1 - run["greedy"]]


def study(bench: Bench, name: str, trial: Trial, left_out: list[str]) -> dict[str, list]:
    """Prints a task's table. Gives, for each aid, each (gain, seeds that gain, where)."""
    budget = (3500, 4) if bench.quick else (trial.frames, trial.episodes)

    def runs(without: str | None) -> list[dict]:
        take = partial(train, trial, without, *budget)
        return [
            bench.measure(f"{name} without {without} {seed}", partial(take, seed))
            for seed in bench.seeds(3)
        ]

    level = LEVEL * fmean(run["final"] for run in runs(None))
    print(f"\n{name}, {budget[0]:,} frames. In brackets, what the aid saves.\n")
    print(f"| Without | Mean shortfall | Frames to {level:.3f} | Final quality | Greedy |")
    print("|---|---|---|---|---|")
    gains, whole = {}, list(zip(*(costs(run, level) for run in runs(None)), strict=True))
    for without in [None, *left_out]:
        columns = list(zip(*(costs(run, level) for run in runs(without)), strict=True))
        gains[without] = [
            (
                (fmean(theirs) - fmean(ours)) / max(fmean(theirs), LEAST_SHORTFALL),
                sum(one < other for one, other in zip(ours, theirs, strict=True)),
                f"{name}, {cost}",
            )
            for cost, ours, theirs in zip(COSTS, whole, columns, strict=True)
        ]
        area, frames, final, greedy = map(fmean, columns)
        cells = [f"{area:.3f}", f"{frames:,.0f}", f"{1 - final:.3f}", f"{1 - greedy:.3f}"]
        if without:
            cells = [f"{c} ({g[0]:+.0%})" for c, g in zip(cells, gains[without], strict=True)]
        print(f"| {without or 'nothing'} | {' | '.join(cells)} |", flush=True)
    return gains


def main() -> None:
    bench = Bench(
        "ablations",
        __doc__,
        everywhere={"action": "store_true", "help": "leave every aid out of every task"},
    )
    tasks, gains = trials(), {without: [] for without in (*AIDS, *WHOLE)}
    placed = {without for trial in tasks.values() for without in trial.left_out}
    for name, trial in list(tasks.items())[-2 if bench.quick else 0 :]:
        left_out = [
            without
            for without in gains
            if (bench.options.everywhere or without in trial.left_out or without not in placed)
            and bench.wants(f"{name} without {without}")
        ][: 1 if bench.quick else None]
        if left_out:
            found = study(bench, name, trial, left_out)
            for without in left_out:
                gains[without] += found[without]
    seeds = len(bench.seeds(3))
    print("\nEach one's best gain. One that only some seeds show may be luck, and ranks lower.\n")
    for without, found in gains.items():
        if found:
            gain, ahead, where = max(found, key=lambda g: (g[0] >= LEAST_GAIN and g[1], g[0]))
            what = f"{without}: {where}, {ahead} of {seeds} seeds"
            bench.report(what, gain, least=LEAST_GAIN if without in AIDS else None)
    bench.finish()


if __name__ == "__main__":
    main()
