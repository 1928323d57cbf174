"""HAI-GO in three mazes: its verdicts, its speed beside the baselines, and what candidates cost."""

import random
import tempfile
import time
from contextlib import closing
from functools import partial
from statistics import correlation, fmean

from harness import Bench
from mazes import MAZES, Layout

import gndsl
from gndsl.agents.assembly import Assembly
from gndsl.agents.recipes import AGENTS, choose_recipe
from gndsl.agents.values.device import torch_setup
from gndsl.mdp.task import Task
from gndsl.training.discovery import hads, l_cut
from gndsl.training.episodes import PATIENCE, Episodes
from gndsl.training.evaluation import evaluate
from gndsl.training.seeds import training_seeds
from gndsl.worlds.maze import PIXELS
from gndsl.worlds.registry import Source
from gndsl.worlds.survey import survey
from gndsl.worlds.world import World

TABLE_FRAMES, NETWORK_FRAMES = 20_000, 60_000
COST_FRAMES = 40_000
MOST_FRAMES = 1_000_000
FIRST_LOOK, LOOK_GROWTH = 512, 1.1
HELD = 8  # looks in a row, over which the frames double
WALKS, WALK_STEPS = 40, 500


def race(spec: str, maze: Layout, agent: str, table: bool, seed: int) -> dict:
    """The frames until an episode is paid, until 95% of the best score, and until that holds.

    It has `gndsl train`'s learner and settings, and is only checked more often.
    """
    net, kind = gndsl.loads(spec), AGENTS[agent]
    plan, source = gndsl.compile(net, kind.target), Source.of(net, None, None, None)
    found = survey(source, plan)
    recipe = choose_recipe(agent, gndsl.Settings(table=table), Task(plan, found), source)
    task = Task(plan, recipe.as_played(found))
    with (
        torch_setup(1),
        closing(World(source, plan.space, task.interface)) as world,
        closing(World(source, plan.space, task.interface)) as judge,
    ):
        learner = Assembly(recipe, task, world.size, seed).learner()
        policy = Assembly(recipe, task, judge.size).actor()
        runner = Episodes(world, task, learner, training_seeds(seed), PATIENCE)
        first, streak, due = MOST_FRAMES, [], FIRST_LOOK
        paid = MOST_FRAMES
        while len(streak) < HELD and due < MOST_FRAMES:
            while runner.frames < due:
                if any(episode.payoff for episode in runner.step()):
                    paid = min(paid, runner.frames)
            due = runner.frames * LOOK_GROWTH
            policy.load_weights(learner.weights())
            good = evaluate(judge, task, policy, [0]).score >= 0.95 * maze.best_score
            streak = [*streak, runner.frames] if good else []
            first = min([first, *streak])
    held = streak[0] if len(streak) == HELD else MOST_FRAMES
    return {"paid": paid, "first": first, "held": held}


def judge(spec: str, table: bool, frames: int, seed: int) -> dict:
    """Train `haigo` and refine, as a user would."""
    with tempfile.TemporaryDirectory() as out:
        options = {"agent": "haigo", "frames": frames, "seed": seed, "settings": {"table": table}}
        run = gndsl.train(gndsl.loads(spec), out=out, **options)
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
    with tempfile.TemporaryDirectory() as out:
        began = time.process_time()
        settings = {} if table is None else {"table": table}
        gndsl.train(net, agent="haigo", frames=frames, settings=settings, out=out)
        return (time.process_time() - began) / frames * 1e6


class Study:
    def __init__(self, bench: Bench, name: str) -> None:
        self.bench, self.name, self.maze = bench, name, Layout(MAZES[name])
        self.seeds = range(1 if bench.quick else 5)

    def each_seed(self, key: str, take) -> list:
        return [self.bench.measure(f"{self.name} {key} {s}", partial(take, s)) for s in self.seeds]

    def report(self, what: str, value: float, **target) -> None:
        self.bench.report(f"{self.name}: {what}", value, **target)

    def judged(self, key: str, spec, table: bool = True) -> list:
        frames = 6000 if self.bench.quick else TABLE_FRAMES if table else NETWORK_FRAMES
        return self.each_seed(key, lambda seed: judge(spec(seed), table, frames, seed))

    def raced(self, key: str, spec, agent: str, table: bool = True) -> dict:
        key = f"{'tables' if table else 'networks'}, {agent}, {key}"
        runs = self.each_seed(key, lambda seed: race(spec(seed), self.maze, agent, table, seed))
        means = {measure: fmean(run[measure] for run in runs) for measure in runs[0]}
        # The critic has no evidence until then.
        self.report(f"{key}, frames to a paid episode", means["paid"])
        self.report(f"{key}, frames", means["first"])
        self.report(f"{key}, frames to hold", means["held"])
        return means

    def verdicts(self) -> None:
        maze, misleading = self.maze, self.maze.misleading()
        plain = self.judged("confusing", partial(maze.spec, maze.confusing()))
        wrong = partial(maze.spec, maze.confusing(), priors=dict.fromkeys(misleading, 0.9))
        trials = {"confusing": plain, "wrong priors": self.judged("wrong priors", wrong)}
        if not self.bench.quick:
            trials["wrong priors, networks"] = self.judged("wrong priors, networks", wrong, False)
        for key, runs in trials.items():
            kept = [[(x, y) for x, y, _ in run["ranked"][: run["kept"]]] for run in runs]
            right = [
                set(cells).isdisjoint(misleading) and maze.leads_along_a_shortest_route(cells)
                for cells in kept
            ]
            self.report(f"{key}, seeds judged right", sum(right), least=4)
            self.report(f"{key}, share of good doors kept", self._share(maze.on_the_way, kept))

        again = self.judged("refined", lambda seed: plain[seed]["spec"])
        scores = [fmean(run["score"] for run in runs) for runs in (again, plain)]
        self.report("score, refined over original", scores[0] / scores[1], least=1)
        for agent in ("haigo", "hdqn"):
            self.raced("refined", lambda seed: plain[seed]["spec"], agent)

    def _share(self, wanted: list, found: list[list]) -> float:
        return fmean(cell in cells for cells in found for cell in wanted)

    def speed(self, table: bool) -> None:
        maze = self.maze
        for key, cells, most in [
            ("confusing", maze.confusing(), 0.5),
            ("general", maze.general(), 1),
        ]:
            spec = partial(maze.spec, cells)
            ours, theirs = (self.raced(key, spec, agent, table) for agent in ("haigo", "hdqn"))
            what = f"{'tables' if table else 'networks'}, {key}, haigo over hdqn"
            self.report(what, ours["first"] / theirs["first"], most=most)
            self.report(f"{what}, to hold", ours["held"] / theirs["held"])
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
            ranks += [list(beliefs).index(door) + 1 for door in maze.on_the_way]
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
    studies = [Study(bench, name) for name in list(MAZES)[: 1 if bench.quick else None]]
    for study in studies:
        study.verdicts()
        study.speed(table=True)
        study.discovery()
        study.every_cell()
    frames = 1000 if bench.quick else COST_FRAMES
    for key, table in [("default settings", None), ("networks", False)]:
        few, many = (
            bench.measure(f"cost {key} {n}", partial(cost, n, table, frames)) for n in (10, 1000)
        )
        bench.report(f"{key}: CPU microseconds a frame with 10 candidates", few)
        bench.report(f"{key}: 1,000 candidates over 10", many / few, most=3)
    # These mazes get tables by default. Larger worlds get networks.
    for study in () if bench.quick else studies:
        study.speed(table=False)
    bench.finish()


if __name__ == "__main__":
    main()
