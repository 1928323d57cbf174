"""Random small worlds crossed with random nets, and how near a trained agent is to the optimum."""

import math
import random
import tempfile
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean, pstdev

import gndsl
from tests.support.grid_world import FLOOR, MOVES, RISKY, START, WALL, Grid
from tests.support.optimum import Optimum
from tests.support.oracle import Goal, Spec
from tests.support.random_nets import to_text

SHAPES = "sequence", "choice", "concurrency", "trap", "loop", "continuing"
EXTRAS = {  # the chance of each
    "guard": 0.3,
    "bonus": 0.3,
    "risk": 0.45,
    "step cost": 0.35,
    "costly cells": 0.25,
    "paying cells": 0.1,
    "doors": 0.35,
    "slippery": 0.2,
    "several starts": 0.25,
}
LEAST_RETURN, LEAST_STEPS = 0.5, 6
EPISODES = 400, 4000


@dataclass(frozen=True)
class Case:
    kinds: tuple[str, ...]
    spec: str
    grid: Grid
    box: bool
    optimum: Optimum

    def env(self):
        return self.grid.env(self.box)

    def __str__(self):
        grid, best = self.grid, self.optimum
        return "\n".join(
            [
                *grid.rows,
                f"barred {sorted(grid.barred)}",
                f"risk {grid.risk}, slip {grid.slip}, time limit {grid.limit}",
                f"{self.spec}optimum {best.mean_return:.4f} in {best.steps:.2f} steps",
            ]
        )


def case(seed, *, box=False):
    """Its observation is the cell's number, or with `box` its (x, y)."""
    rng = random.Random(seed)
    extras = [extra for extra, chance in EXTRAS.items() if rng.random() < chance]
    kinds = SHAPES[seed % len(SHAPES)], *extras
    while True:
        spec = _net(rng, kinds)
        if not (grid := _world(rng, kinds, spec.flags)):
            continue
        best = Optimum(grid, spec)
        worthwhile = best.mean_return >= LEAST_RETURN and best.steps >= LEAST_STEPS
        if worthwhile and best.random_return < best.mean_return / 2:
            return Case(kinds, to_text(spec), grid, box, best)


def judge(case, run, tolerance, **options):
    """A run's `shortfall` and `extra_steps`, as shares of the optimum's return and steps.

    `noise` is the shortfall's standard error. It plays more episodes if that could sway a verdict.
    """
    best = case.optimum
    for episodes in (1,) if case.grid.deterministic else EPISODES:
        log = {}
        played = run.evaluate(partial(case.grid.env, case.box, log), episodes=episodes, **options)
        regrets = [best.regret(log[episode.seed]) for episode in played.played]
        paid = fmean(regret.payoff for regret in regrets)
        assert math.isclose(paid, played.mean_return, abs_tol=1e-6), "the oracle pays otherwise"
        lost = [regret.lost_return / best.mean_return for regret in regrets]
        noise = pstdev(lost) / math.sqrt(episodes)
        if abs(fmean(lost) - tolerance) > 4 * noise:
            break
    extra = fmean(regret.extra_steps for regret in regrets) / best.steps
    return {"shortfall": fmean(lost), "noise": noise, "extra_steps": extra}


def trial(case, frames, tolerance, **options):
    """Trains on a case, with any options of `gndsl.train`, and judges the result."""
    with tempfile.TemporaryDirectory() as out:
        run = gndsl.train(gndsl.loads(case.spec), case.env, frames=frames, out=out, **options)
        return judge(case, run, tolerance)


def _net(rng, kinds):
    """Goal A holds on the cells marked a, and so on. Guards read g, and `step` reads m and p."""
    shape = kinds[0]
    flows = {
        "sequence": lambda: [["start", *"ABC"[: rng.randint(1, 3)], "E", "end"]],
        "choice": lambda: [
            ["start", ("|", ["A", "B", ("->", ["C", "D"])][: rng.randint(2, 3)]), "E", "end"]
        ],
        "concurrency": lambda: [["start", ("&", [*"ABC"[: rng.randint(2, 3)]]), "E", "end"]],
        "trap": lambda: [["start", rng.choice(["A", ("|", ["A", "B"])]), "E", "end"]],
        "loop": lambda: [["start", "A", "B", "A"], ["B", "E", "end"]],
        "continuing": lambda: [["start", *"ABC"[: rng.randint(2, 3)], "A"]],
    }[shape]()
    prizes = {"choice": [0, 0.2, 0.5, 1, 3], "loop": [0.1, 0.5, 1], "continuing": [0.5, 1, 2]}
    names = [name for name in "ABCDE" if repr(name) in repr(flows)]
    goals = [
        Goal(name, ("flag", name.lower()), reward=rng.choice(prizes.get(shape, [0, 0, 0.5])))
        for name in names
    ]
    flags = [name.lower() for name in names]
    if "guard" in kinds:
        rng.choice(goals).avoid = "flag", "g"
        flags.append("g")
    if "bonus" in kinds:
        goals.append(Goal("K", ("flag", "k"), reward=rng.choice([0.2, 1, 10]), event=True))
        flows.append(["start", "K", flows[0][1]] if shape != "concurrency" else ["start", "K", "E"])
        flags.append("k")
    terms = [(-rng.choice([0.1, 0.3, 1]), "m")] * ("costly cells" in kinds)
    terms += [(rng.choice([0.02, 0.1, 1]), "p")] * ("paying cells" in kinds)
    root = Goal("Case", goals=goals, flows=[("->", flow) for flow in flows])
    root.avoid = ("flag", "dead") if "risk" in kinds else None
    return Spec(
        root,
        [*flags, *(flag for _, flag in terms), *["dead"] * ("risk" in kinds)],
        end=rng.choice([1, 1, 2, 10]),
        fail=-rng.choice([0, 1, 10, 100]) if {"risk", "guard"} & set(kinds) else 0,
        step=-rng.choice([0.01, 0.02, 0.1]) if "step cost" in kinds else 0,
        step_terms=terms,
    )


def _world(rng, kinds, flags):
    """A grid with cells for each flag, or None if this draw has no room for them."""
    width, height = rng.randint(4, 7), rng.randint(4, 7)
    rows = ["".join(rng.choices([FLOOR, WALL], [4, 1], k=width)) for _ in range(height)]
    grid = Grid(
        tuple(rows),
        limit=rng.randint(30, 80),
        risk=rng.randint(5, 30) / 100 if "risk" in kinds else 0,
        slip=rng.choice([0.1, 0.2]) if "slippery" in kinds else 0,
    )
    goals = [flag for flag in flags if flag in "abcdekp"]
    marks = [START] * (rng.randint(2, 3) if "several starts" in kinds else 1) + goals
    hazards = [RISKY if flag == "dead" else flag for flag in flags if flag not in goals]
    if len(grid.cells()) < len(marks) + 3 * len(hazards) + 4:
        return None
    for cell, mark in zip(rng.sample(grid.cells(), len(marks)), marks, strict=True):
        grid = _marked(grid, cell, mark)
    if "doors" in kinds:
        cells = rng.sample(grid.cells(), 4)
        doors = {(cell, grid.move(cell, rng.randrange(len(MOVES)))) for cell in cells}
        grid = replace(grid, barred=frozenset(door for door in doors if door[0] != door[1]))
    routes = grid.routes(grid.cells(START)[0])
    if len(routes) < len(grid.cells()):
        return None
    if kinds[0] == "trap":
        way = routes[grid.cells("a")[0]]
        nearer = [c for c in grid.cells(FLOOR) if len(routes[c]) < len(way) and c not in way]
        if not nearer:
            return None
        pit = rng.choice(nearer)  # it achieves A, and every door there leads in
        ways_out = {(pit, grid.move(pit, action)) for action in range(len(MOVES))} - {(pit, pit)}
        grid = replace(_marked(grid, pit, "a"), barred=grid.barred | ways_out)
    for mark in hazards:  # one lies on a shortest way, so that there is something to weigh
        free = grid.cells(FLOOR)
        way = [cell for cell in routes[grid.cells(rng.choice(goals))[0]] if cell in free]
        if not way:
            return None
        for cell in [rng.choice(way), *rng.sample(free, rng.randint(0, 2))]:
            grid = _marked(grid, cell, mark)
    return grid


def _marked(grid, cell, mark):
    (x, y), rows = cell, list(grid.rows)
    rows[y] = rows[y][:x] + mark + rows[y][x + 1 :]
    return replace(grid, rows=tuple(rows))
