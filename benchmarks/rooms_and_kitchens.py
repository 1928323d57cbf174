"""Four rooms and the embedded kitchen from state: success, steps beside a planner's, and PPO."""

from functools import partial
from pathlib import Path

from harness import Bench
from planners import four_rooms, kitchen
from race import Race, report_ppo, report_runs
from trials import EXAMPLES, scored, trained

FRAMES = {"four_rooms": 700_000, "kitchen": 200_000}
REAL_PLANS = Path(__file__).parents[2] / "shared/data/kitchens.json"

FIRST_SEED = 900_030
"""Defaults were tuned on other seeds. Of 1,000 plans, this starts just after the 30 trained on."""

# example -> {where it is scored: (the kitchen's plans, least success)}
TESTS = {
    "four_rooms": {"four rooms": (None, 0.98)},
    "kitchen": {
        "30 generated plans": (30, 0.98),
        "30 real plans, never trained on": (str(REAL_PLANS), 0.95),
        "generated plans, never trained on": (1000, 0.9),
    },
}


def trial(example: str, places: dict, frames: int, episodes: int, seed: int) -> dict:
    first = f"--seed={FIRST_SEED}"
    with trained(example, "--frames", frames, "--seed", seed) as (run, cost):
        return cost | {
            place: scored(run, episodes, [first, *[f"--env-arg=plans={plans}"] * bool(plans)])
            for place, (plans, _) in places.items()
        }


def shortest(plans: str | int | None, episodes: int) -> float:
    seeds = range(FIRST_SEED, FIRST_SEED + episodes)
    return kitchen.mean_steps({"plans": plans}, seeds) if plans else four_rooms.mean_steps(seeds)


def quality(bench: Bench, example: str, frames: int, episodes: int) -> None:
    run = partial(trial, example, TESTS[example], frames, episodes)
    runs = [bench.measure(f"{example} {seed}", partial(run, seed)) for seed in bench.seeds(3)]
    for place, (plans, least) in TESTS[example].items():
        best = bench.measure(f"planner, {place}", partial(shortest, plans, episodes))
        bench.report(f"{place}: planner's steps", best)
        own = [run[place] for run in runs]
        for name, results, targets in [
            (place, own, (least, 1.25)),
            (f"{place}, greedy", [result["greedy"] for result in own], (None, None)),
        ]:
            success, steps = min(r["success"] for r in results), max(r["steps"] for r in results)
            bench.report(f"{name}: worst success", success, least=targets[0])
            bench.report(f"{name}: worst steps over the planner's", steps / best, most=targets[1])
    speed = min(run["frames"] / run["seconds"] for run in runs)
    bench.report(f"{example}: frames a second, validation included", speed, least=10_000)


def race_to_90(bench: Bench, example: str, frames: int, episodes: int) -> None:
    race = Race(EXAMPLES / f"{example}.gnet", "success", 0.9, episodes)
    runners = {
        "gndsl": partial(race.gndsl, frames=min(frames, 40_000)),
        "PPO": partial(race.ppo, guided=True, seconds=3 if bench.quick else 300),
    }
    ours, theirs = (
        [bench.measure(f"{example} {name} {n}", partial(run, n)) for n in bench.seeds(3)]
        for name, run in runners.items()
    )
    seconds = report_runs(bench, f"{example}: gndsl", ours, all_must=True)
    report_ppo(bench, f"{example}: PPO", theirs, seconds, unfair_least=4)


def main() -> None:
    bench = Bench("rooms_and_kitchens", __doc__)
    if not REAL_PLANS.exists():
        print(f"Skipping the real plans: {REAL_PLANS} is absent.")
        del TESTS["kitchen"]["30 real plans, never trained on"]
    for example, frames in FRAMES.items():
        budget = (10_000, 10) if bench.quick else (frames, 900)
        for name, part in ("quality", quality), ("race", race_to_90):
            if bench.wants(f"{example} {name}"):
                part(bench, example, *budget)
    bench.finish()


if __name__ == "__main__":
    main()
