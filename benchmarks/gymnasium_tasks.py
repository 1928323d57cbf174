"""The default agent on Gymnasium's own tasks, from a spec alone."""

from statistics import fmean

from harness import Bench
from trials import trained_here

from gndsl_compiler.resources import bundled

# example -> the success that every seed must reach. FrozenLake's ice allows about 0.74.
TARGETS = {"taxi": 0.99, "mountain_car": 0.95, "frozen_lake": None}


def train(name: str, seed: int, frames: int, episodes: int) -> dict:
    with trained_here(bundled("examples") / f"{name}.gnet", seed=seed, frames=frames) as run:
        own, greedy = (
            run.evaluate(episodes=episodes, greedy=g).model_dump() for g in (False, True)
        )
        return own | {"seconds": run.status.seconds, "greedy success": greedy["success"]}


def main() -> None:
    bench = Bench("gymnasium_tasks", __doc__)
    frames, episodes = (4000, 20) if bench.quick else (300_000, 1000)
    for name in bench.wanted(TARGETS):
        target = TARGETS[name]
        runs = [
            bench.measure(f"{name} {seed}", lambda n=name, s=seed: train(n, s, frames, episodes))
            for seed in bench.seeds(5)
        ]
        worst = min(run["success"] for run in runs)
        bench.report(f"{name}: the worst seed's success at {frames:,} frames", worst, least=target)
        for figure in ("success", "greedy success", "steps", "seconds"):
            bench.report(f"{name}: mean {figure}", fmean(run[figure] for run in runs))
    bench.finish()


if __name__ == "__main__":
    main()
