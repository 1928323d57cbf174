"""Four rooms and the embedded kitchen from state: success, steps beside a planner's, and PPO."""

from functools import partial
from pathlib import Path
from statistics import median

from harness import Bench
from planners import four_rooms, kitchen
from race import Race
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


def main() -> None:
    bench = Bench("rooms_and_kitchens", __doc__)
    seeds, episodes = (range(1), 10) if bench.quick else (range(3), 900)
    if not REAL_PLANS.exists():
        print(f"Skipping the real plans: {REAL_PLANS} is absent.")
        del TESTS["kitchen"]["30 real plans, never trained on"]
    for example, places in TESTS.items():
        frames = 10_000 if bench.quick else FRAMES[example]
        run = partial(trial, example, places, frames, episodes)
        runs = [bench.measure(f"{example} {seed}", partial(run, seed)) for seed in seeds]
        for place, (plans, least) in places.items():
            best = bench.measure(f"planner, {place}", partial(shortest, plans, episodes))
            steps = max(run[place]["steps"] for run in runs)
            bench.report(
                f"{place}: worst success", min(r[place]["success"] for r in runs), least=least
            )
            bench.report(f"{place}: planner's steps", best)
            bench.report(f"{place}: worst steps over the planner's", steps / best, most=1.25)
        speed = min(run["frames"] / run["seconds"] for run in runs)
        bench.report(f"{example}: frames a second, validation included", speed, least=10_000)

        race = Race(EXAMPLES / f"{example}.gnet", "success", 0.9, episodes)
        runners = {
            "gndsl": partial(race.gndsl, frames=min(frames, 40_000)),
            "PPO": partial(race.ppo, guided=True, seconds=3 if bench.quick else 300),
        }
        seconds = {}
        for name, run in runners.items():
            runs = [bench.measure(f"{example} {name} {n}", partial(run, n)) for n in seeds]
            seconds[name] = median(run["seconds"] for run in runs)
            reached, least = sum(run["reached"] for run in runs), len(seeds) * (name == "gndsl")
            bench.report(f"{example}: {name}'s seeds at 90%", reached, least=least or None)
            bench.report(f"{example}: {name}'s median seconds", seconds[name])
        bench.report(f"{example}: times sooner", seconds["PPO"] / seconds["gndsl"], least=4)
    bench.finish()


if __name__ == "__main__":
    main()
