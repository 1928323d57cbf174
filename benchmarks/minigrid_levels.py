"""The default agent on five Minigrid levels: 5 seeds, each scored on 1,000 unseen layouts."""

from functools import partial
from statistics import median

from harness import Bench
from trials import trial

# example -> (frames, least success)
LEVELS = {
    "two_keys": (200_000, 0.99),
    "door_key": (100_000, 0.98),
    "unlock_pickup": (100_000, 0.98),
    "key_corridor": (400_000, 0.95),
    "lava_crossing": (200_000, 0.95),
}


def main() -> None:
    bench = Bench("minigrid_levels", __doc__)
    seeds, episodes = bench.seeds(5), 20 if bench.quick else 1000
    for example in bench.wanted(LEVELS):
        frames, success = LEVELS[example]
        budget = 20_000 if bench.quick else frames
        run = partial(trial, example, episodes, "--frames", budget, "--seed")
        results = [bench.measure(f"{example} {seed}", partial(run, seed)) for seed in seeds]
        column = {name: [result[name] for result in results] for name in results[0]}
        paper = example == "two_keys"
        bench.report(f"{example}: median success", median(column["success"]), least=success)
        bench.report(f"{example}: worst success", min(column["success"]), least=success)
        bench.report(
            f"{example}: median score", median(column["score"]), least=paper * 0.925 or None
        )
        bench.report(f"{example}: worst score", min(column["score"]), least=paper * 0.92 or None)
        for figure in ("success", "score"):
            greedy = [result[figure] for result in column["greedy"]]
            least = 0.93 if paper and figure == "score" else None
            bench.report(f"{example}: median {figure}, greedy", median(greedy), least=least)
            bench.report(f"{example}: worst {figure}, greedy", min(greedy))
        bench.report(f"{example}: peak megabytes", max(column["megabytes"]), most=1500)
    bench.finish()


if __name__ == "__main__":
    main()
