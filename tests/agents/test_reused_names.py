"""`start_from` knows a goal by its predicate, though a new spec gives its name to another."""

import pytest

import gndsl
from tests.support.grid_world import Grid

GRID = Grid(("a.#", "#S#", "#.b"), limit=20)


def net(**flags):
    """Goals in turn, each with its flag."""
    goals = [f"goal {name} when {flag}" for name, flag in flags.items()]
    flow = " -> ".join(["start", *flags, "end"])
    return gndsl.loads("\n".join(["net Tour", "space { a, b: bool }", *goals, flow]))


@pytest.mark.parametrize(("table", "frames"), [(True, 1000), (False, 3000)])
def test_reused_names_do_exactly_as_well_as_fresh_ones(table, frames, tmp_path):
    def train(name, spec, **options):
        settings = {
            "table": table,
            "hidden": 32,
            "warm_up": 256,
            "frames_per_update": 16,
            "batch": 64,
        }
        return gndsl.train(spec, GRID.env, settings=settings, out=tmp_path / name, **options)

    old = train("old", net(One="a", Two="b"), frames=frames)
    reused, fresh, untaught = (
        train(name, spec, frames=16, start_from=origin).evaluate(episodes=1, greedy=True)
        for name, spec, origin in [
            ("reused", net(One="b"), old),
            ("fresh", net(Far="b"), old),
            ("untaught", net(One="b"), None),
        ]
    )
    assert reused == fresh
    assert reused.steps == 2 < untaught.steps
