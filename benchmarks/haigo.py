"""HAI-GO in three mazes: its verdicts, its speed beside the baselines, and what candidates cost.

Each claim is judged with the aids on and off. The races are about the hierarchy, so both sides
always have the paper's objective. Only figures with the aids on have targets.
"""

import random
import time
from functools import partial
from statistics import correlation, fmean

from harness import Bench
from mazes import MAZES, Layout
from stepwise import learning
from trials import trained_here

import gndsl
from gndsl.agents.kinds import AGENTS
from gndsl.training.discovery import hads, l_cut
from gndsl.worlds.maze import PIXELS
from gndsl.worlds.registry import Source

MODES = {"aids on": {}, "aids off": {"aids": False, "objective": "goals"}}
TABLE_FRAMES, NETWORK_FRAMES = 20_000, 60_000
COST_FRAMES = 40_000
TABLE_CAP, NETWORK_CAP = 15_000, 40_000
"""A race that is not won by then stops, and counts as this many frames."""
PAPERS_RATIO = 0.5
FIRST_LOOK, LOOK_GROWTH = 512, 1.1
HELD = 8  # looks in a row, over which the frames double
WALKS, WALK_STEPS = 40, 500


def race(spec: str, maze: Layout, agent: str, settings: dict, cap: int, seed: int) -> dict:
    """The frames until an episode is paid, until 95% of the best score, and until that holds."""
    net = gndsl.loads(spec)
    plan, source = gndsl.compile(net, AGENTS[agent].target), Source.of(net, None, None, None)
    with learning(plan, agent, settings | {"objective": "goals"}, seed, source) as (runner, look):
        paid, first, streak, due = cap, cap, [], FIRST_LOOK
        while len(streak) < HELD and (streak or due < cap):
            while runner.frames < due:
                if any(episode.payoff for episode in runner.step()):
                    paid = min(paid, runner.frames)
            due = runner.frames * LOOK_GROWTH
            streak = [*streak, runner.frames] if look().score >= 0.95 * maze.best_score else []
            first = min([first, *streak])
    held = streak[0] if streak else cap
    return {"paid": paid, "first": first, "held": held, "capped": first == cap}


def judge(spec: str, settings: dict, frames: int, seed: int) -> dict:
    """Train `haigo` and refine, as a user would."""
    options = {"agent": "haigo", "frames": frames, "seed": seed, "settings": settings}
    with trained_here(gndsl.loads(spec), **options) as run:
        refined = gndsl.refine(run)
        ranked = [one for one in refined.verdicts if one.verdict in ("keep", "drop")]
        return {
            "ranked": [[*map(int, one.position), round(one.belief, 4)] for one in ranked],
            "kept": sum(one.verdict == "keep" for one in ranked),
            "score": run.evaluate(episodes=1, weights="last").score,
            "spec": refined.spec,
        }


def by_l_cut(maze: Layout, seed: int) -> dict:
    env, rng, walks = gndsl.make("maze", map=" ".join(maze.rows)), random.Random(seed), []
    for number in range(WALKS):
        walk = [env.reset(seed=number)[1]["agent"]]
        while len(walk) <= WALK_STEPS and walk[-1] != maze.exit:
            walk.append(env.step(rng.randrange(4))[-1]["agent"])
        walks.append(walk)
    return {"cells": l_cut(walks), "frames": sum(len(walk) - 1 for walk in walks)}


def by_hads(maze: Layout) -> list:
    env = gndsl.make("maze", map=" ".join(maze.rows), render_mode="rgb_array")
    env.reset(seed=0)
    return hads(env.render(), PIXELS, maze.to_exit.__contains__)


def cost(candidates: int, table: bool | None, frames: int) -> float:
    """CPU microseconds a frame for a whole training, in a hall of 1,000 cells."""
    hall = " ".join(["S" + "." * 39, *["." * 40] * 23, "." * 39 + "E"])
    ranges = {10: "x in 4..36 by 8, y in 8..16 by 8", 1000: "x in 0..39, y in 0..24"}[candidates]
    net = gndsl.loads(f"{Layout(hall).spec([], 0)}\ncandidate C[{ranges}] when agent == (x, y)")
    assert len(net.candidates) == candidates
    began, settings = time.process_time(), {} if table is None else {"table": table}
    with trained_here(net, agent="haigo", frames=frames, settings=settings):
        return (time.process_time() - began) / frames * 1e6


class Study:
    def __init__(self, bench: Bench, maze: str, mode: str) -> None:
        self.bench, self.name, self.maze = bench, f"{maze}, {mode}", Layout(MAZES[maze])
        self.seeds, self.settings, self.aided = bench.seeds(5), MODES[mode], mode == "aids on"

    def run(self) -> None:
        if self.bench.wants(f"{self.name}, tables"):
            self.verdicts()
            self.speed(table=True)
            self.discovery()
            self.every_cell()
        # These mazes get tables by default. Larger worlds get networks.
        if not self.bench.quick and self.bench.wants(f"{self.name}, networks"):
            self.kept("wrong priors, networks", self.wrong_priors, table=False)
            self.speed(table=False)

    def each_seed(self, key: str, take) -> list:
        return [self.bench.measure(f"{self.name} {key} {s}", partial(take, s)) for s in self.seeds]

    def report(self, what: str, value: float, **target) -> None:
        self.bench.report(f"{self.name}: {what}", value, **(target if self.aided else {}))

    def judged(self, key: str, spec, table: bool = True) -> list:
        frames = 3000 if self.bench.quick else TABLE_FRAMES if table else NETWORK_FRAMES
        settings = self.settings | {"table": table}
        return self.each_seed(key, lambda seed: judge(spec(seed), settings, frames, seed))

    def raced(self, key: str, spec, agent: str, table: bool = True) -> dict:
        key = f"{'tables' if table else 'networks'}, {agent}, {key}"
        cap = 2000 if self.bench.quick else TABLE_CAP if table else NETWORK_CAP
        how = self.maze, agent, self.settings | {"table": table}, cap
        runs = self.each_seed(key, lambda seed: race(spec(seed), *how, seed))
        means = {measure: fmean(run[measure] for run in runs) for measure in runs[0]}
        # The critic has no evidence until then.
        self.report(f"{key}, frames to a paid episode", means["paid"])
        self.report(f"{key}, frames{', at least' * bool(means['capped'])}", means["first"])
        if means["capped"]:
            self.report(f"{key}, share of seeds stopped at {cap:,}", means["capped"])
        self.report(f"{key}, frames to hold", means["held"])
        return means

    def wrong_priors(self, seed: int) -> str:
        maze = self.maze
        return maze.spec(maze.confusing(), seed, dict.fromkeys(maze.misleading(), 0.9))

    def kept(self, key: str, spec, table: bool = True) -> list:
        maze, runs = self.maze, self.judged(key, spec, table)
        kept = [[(x, y) for x, y, _ in run["ranked"][: run["kept"]]] for run in runs]
        right = [
            set(cells).isdisjoint(maze.misleading()) and maze.leads_along_a_shortest_route(cells)
            for cells in kept
        ]
        self.report(f"{key}, share of seeds judged right", fmean(right), least=0.8)
        self.report(f"{key}, share of good doors kept", self._share(maze.on_the_way, kept))
        return runs

    def verdicts(self) -> None:
        plain = self.kept("confusing", partial(self.maze.spec, self.maze.confusing()))
        self.kept("wrong priors", self.wrong_priors)
        again = self.judged("refined", lambda seed: plain[seed]["spec"])
        scores = [fmean(run["score"] for run in runs) for runs in (again, plain)]
        self.report("score, refined less original", scores[0] - scores[1], least=0)
        for agent in ("haigo", "hdqn"):
            self.raced("refined", lambda seed: plain[seed]["spec"], agent)

    def _share(self, wanted: list, found: list[list]) -> float:
        return fmean(cell in cells for cells in found for cell in wanted)

    def speed(self, table: bool) -> None:
        maze = self.maze
        for key, cells, most in [
            ("confusing", maze.confusing(), None),
            ("general", maze.general(), 1),
        ]:
            spec = partial(maze.spec, cells)
            ours, theirs = (self.raced(key, spec, agent, table) for agent in ("haigo", "hdqn"))
            what = f"{'tables' if table else 'networks'}, {key}, haigo over hdqn"
            ratio = ours["first"] / theirs["first"]
            self.report(what, ratio, most=most)
            self.report(f"{what}, to hold", ours["held"] / theirs["held"])
            if key == "confusing":
                halved = ratio <= PAPERS_RATIO
                verdict = "holds" if halved else "does not hold"
                if (ours if halved else theirs)["capped"]:  # the cap flatters that side
                    verdict = "cannot be judged, since runs stopped at the cap"
                print(f"{self.name}: {what}: that it halves the frames {verdict}.", flush=True)
        if not (table or self.aided):
            return  # these would mostly run to the cap
        self.raced("only the right candidates", partial(maze.spec, maze.on_the_way), "hdqn", table)
        self.raced("no candidates", partial(maze.spec, []), "gnet", table)

    def discovery(self) -> None:
        maze = self.maze
        walks = self.each_seed("L-Cut", partial(by_l_cut, maze))
        self.report(
            "L-Cut, frames of discovery, not counted below", fmean(w["frames"] for w in walks)
        )
        cut = [list(map(tuple, walk["cells"])) for walk in walks]
        for key, found in [("L-Cut", cut), ("HADS", [by_hads(maze)] * len(self.seeds))]:
            self.report(f"{key}, sub-goals", fmean(map(len, found)))
            self.report(f"{key}, share of doorways among them", self._share(maze.doorways, found))
            self.raced(key, lambda seed, f=found: maze.spec(f[seed], seed), "hdqn")

    def every_cell(self) -> None:
        maze, ranks, trends = self.maze, [], []
        for run in self.judged("every cell", partial(maze.spec, maze.every_cell())):
            beliefs = {(x, y): belief for x, y, belief in run["ranked"]}
            order = list(beliefs)  # one that was never judged ranks after them all
            ranks += [[*order, door].index(door) + 1 for door in maze.on_the_way]
            route = list(beliefs)[: run["kept"]]
            nearness = [-maze.to_exit[cell] for cell in route]
            if len(route) > 1:
                trends.append(correlation(nearness, range(len(route), 0, -1)))
        self.report("every cell, candidates", len(maze.every_cell()))
        self.report("every cell, doorways on the route", len(maze.on_the_way))
        self.report("every cell, their mean rank", fmean(ranks))
        self.report("every cell, their worst rank", max(ranks))
        if trends:
            self.report("every cell, survivors' rank against nearness, r", fmean(trends))


def main() -> None:
    bench = Bench("haigo", __doc__)
    for mode in MODES:
        for maze in list(MAZES)[: 1 if bench.quick else None]:
            Study(bench, maze, mode).run()
    frames = 1000 if bench.quick else COST_FRAMES
    for key, table in [("default settings", None), ("networks", False)] * bench.wants("cost"):
        few, many = (
            bench.measure(f"cost {key} {n}", partial(cost, n, table, frames)) for n in (10, 1000)
        )
        bench.report(f"{key}: CPU microseconds a frame with 10 candidates", few)
        bench.report(f"{key}: 1,000 candidates over 10", many / few, most=3)
    bench.finish()


if __name__ == "__main__":
    main()
