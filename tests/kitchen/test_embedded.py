import json
import math
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import gndsl
from benchmarks.planners.kitchen import mean_steps, shortest_route
from gndsl.worlds.kitchen.base import CLOSE, MOVE_AHEAD, SWITCH_OFF, TURN_LEFT, TURN_RIGHT
from gndsl.worlds.kitchen.embedded import EmbeddedKitchen
from gndsl.worlds.registry import Source, adapt
from gndsl.worlds.survey import survey
from gndsl_compiler.errors import GndslError


def floors(env, seeds):
    return [(env.reset(seed=seed), tuple(env.plan.floor.cells))[1] for seed in seeds]


def test_it_is_a_sound_gymnasium_environment():
    check_env(gymnasium.make("gndsl/Kitchen-v0", render_mode="rgb_array").unwrapped)


def test_seeds_walk_through_thirty_plans_and_unseen_ones_are_others():
    seen = floors(EmbeddedKitchen(), range(1000, 1060))
    assert len(set(seen)) == 30
    assert seen[:30] == seen[30:]
    assert len(set(floors(EmbeddedKitchen("unseen"), range(40))) - set(seen)) == 40


@pytest.mark.parametrize("real", [False, True])
def test_the_planner_finishes_the_example_in_every_plan(real, spec, request):
    plans = request.getfixturevalue("shared_data") / "kitchens.json" if real else 30
    env = gndsl.wrap(EmbeddedKitchen(plans), gndsl.load(spec))
    for seed in range(30):
        env.reset(seed=seed)
        results = [env.step(action) for action in shortest_route(env.unwrapped)]
        assert results[-1][4]["gnet"]["status"] == "succeeded"


def test_the_planner_counts_every_step(room, plan_file):
    args = {"plans": plan_file(a={**room, "cells": [[i, 2] for i in range(9)]})}
    env = EmbeddedKitchen(**args)
    seed = next(s for s in range(500) if env.reset(seed=s) and env.stance == (0, 2, 0))
    assert mean_steps(args, [seed]) == 6 + 1 + 2 + 4 + 1


def test_moves_follow_the_grid_until_the_time_limit(room, plan_file, walk):
    env = EmbeddedKitchen(plan_file(a=room), max_steps=50)
    env.reset(seed=0)
    walk(env, 7, 4, 0)
    assert env.step(MOVE_AHEAD)[0]["pose"].tolist() == [2, 1, 0]
    assert env.step(MOVE_AHEAD)[0]["pose"].tolist() == [2, 1, 0]
    assert env.step(TURN_LEFT)[0]["pose"][2] == pytest.approx(math.pi / 2)
    assert env.step(TURN_RIGHT)[0]["pose"][2] == 0
    env.reset()
    assert [env.step(TURN_LEFT)[3] for _ in range(50)] == [False] * 49 + [True]


@pytest.mark.parametrize(
    ("stance", "closes"), [((6, 2, 0), True), ((5, 2, 0), False), ((8, 2, 2), False)]
)
def test_reach_is_one_metre_to_the_box_and_in_view(room, plan_file, walk, stance, closes):
    env = EmbeddedKitchen(plan_file(a=room))
    env.reset(seed=0)
    assert walk(env, *stance)["in_reach"][0] == closes
    assert env.step(CLOSE)[0]["done"][0] == closes
    assert bool(env.open) != closes


def test_the_nearest_object_that_allows_it_is_closed(room, plan_file, walk):
    for cabinet in room["objects"][2:4]:
        cabinet[5] = "oO"
    env = EmbeddedKitchen(plan_file(a=room))
    env.reset(seed=0)
    walk(env, 4, 3, 1)
    for left in ([2.8, 0.5], [2.8], [2.8]):
        env.step(CLOSE)
        assert [thing.place[0] for thing in env.open] == left


def test_senses_are_in_the_agents_own_frame(room, plan_file, walk):
    env = EmbeddedKitchen(plan_file(a=room))
    env.reset(seed=0)
    ahead_left_behind_right = slice(-16, None, 4)
    assert walk(env, 2, 1, 0)["floor"][ahead_left_behind_right].tolist() == [6, 3, 2, 1]
    assert walk(env, 2, 1, 1)["floor"][ahead_left_behind_right].tolist() == [3, 2, 1, 6]
    assert walk(env, 0, 1, 2)["in_reach"][3:] == pytest.approx([1, 0.4, -0.25])


def test_idle_actions_are_just_those_that_change_nothing():
    adapter, rng = Source("kitchen").make(), np.random.default_rng(0)
    for seed in range(10):
        adapter.begin(*adapter.env.reset(seed=seed))
        for action in rng.integers(5, size=150).tolist():
            before, idle = adapter.observe(), adapter.idle_actions() >> action & 1
            adapter.env.step(action)
            assert (adapter.observe() == before) == idle


def test_objects_that_a_spec_ignores_are_no_hidden_state(spec):
    assert survey(Source("kitchen"), gndsl.compile(gndsl.load(spec), "gnet")).repeatable


def test_facts(room, plan_file, walk):
    env = EmbeddedKitchen(plan_file(a=room), open="fridge, cabinet")
    adapter = adapt(env)
    adapter.begin(*env.reset(seed=0))
    picked = adapter.fact("cabinet[open]").read

    def read(name):
        return adapter.fact(name).read()

    walk(env, 0, 2, 2)
    assert read("agent") == (0, 0.5, math.pi)
    assert read("agent.rotation.y") == 270
    assert read("cabinet") == (0.5, 1.6)
    assert read("fridge.position") == (2.8, 0.5, 0.9)
    assert read("fridge.isOpen") is read("fridge.is_open") is read("fridge.open") is True
    assert read("light_switch.visible") and not read("fridge.visible")
    assert read("light_switch.distance") == pytest.approx(math.hypot(0.4, 0.4))
    assert not read("apple.held")
    assert math.isnan(read("kettle")[0])
    assert (read("kettle.open"), read("kettle.distance")) == (False, None)
    env.step(SWITCH_OFF)
    assert not read("light_switch.on")

    place = picked()
    walk(env, round(place[0] * 4), 4, 1)
    env.step(CLOSE)
    assert (picked(), read("cabinet.open")) == (place, False)


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("frige", "`fridge`"),
        ("switch", "`light_switch`"),
        ("LightSwitch.on", "`light_switch.on`"),
        ("fridge.opne", "`open`"),
        ("cabinet[opn]", "`open`"),
        ("fridge.mass", "no field `mass`"),
        ("fridge[0]", "as in"),
    ],
)
def test_an_unknown_fact_is_an_error(name, hint):
    adapter = Source("kitchen").make()
    adapter.begin(*adapter.env.reset(seed=0))
    with pytest.raises(GndslError, match=hint):
        adapter.fact(name)


def test_a_start_can_reach_every_chore(room, plan_file):
    room["cells"] += [[i, j] for i in range(20, 30) for j in range(10)]
    env = EmbeddedKitchen(plan_file(a=room))
    for seed in range(40):
        env.reset(seed=seed)
        assert env.stance[0] < 9


def test_a_file_as_people_save_it(room, tmp_path):
    fixture = {"position": [2.8, 0, 0.5], "aabb_centre": [2.8, 1, 0.5], "aabb_size": [1, 2, 1]}
    kitchen = {"cells": room["cells"], "fridge": fixture, "light_switch": fixture}
    text = json.dumps({"kitchens": {"кухня": kitchen}}, indent="\t", ensure_ascii=False)
    path = tmp_path / "план.json"
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert EmbeddedKitchen(path).reset(seed=0)[1]["plan"] == "кухня"


@pytest.mark.parametrize(
    ("id", "kind"),
    [
        ("Microwave|left", "microwave"),
        ("Cabinet_2", "cabinet"),
        ("coffee_machine|1", "coffee_machine"),
        ("Sink|-01.90|+00.97|-01.50|SinkBasin", "sink_basin"),
        ("Samovar|Sink", "samovar"),
    ],
)
def test_an_id_starts_with_its_type(room, plan_file, id, kind):
    room["objects"][-1][0] = id
    env = EmbeddedKitchen(plan_file(a=room))
    env.reset(seed=0)
    assert id in env.plan.kinds[kind]


def test_two_objects_cannot_share_an_id(room, plan_file):
    room["objects"][2][0] = room["objects"][3][0] = "Cabinet"
    with pytest.raises(GndslError, match=r"kitchens\.a\.objects: .*two objects have the id"):
        EmbeddedKitchen(plan_file(a=room))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cells": []}, r"kitchens\.a\.cells: .*at least 1"),
        ({"cells": [[0, 0], [0.5, 1]]}, r"cells\[1\]\[0\]: .*integer"),
        ({"cells": [[0, 10**9]]}, "less than or equal to 400"),
        ({"cells": [[0, 0]]}, "In the plan a, no cell .* fridge and a light_switch"),
        ({"objects": []}, "has no `fridge`"),
        ({"objects": [["Fridge", [0, 0, math.nan]]]}, r"objects\[0\]\[1\]\[2\]"),
    ],
)
def test_a_bad_plan_is_named(room, plan_file, change, message):
    with pytest.raises(GndslError, match=rf"plans\.json: .*{message}"):
        EmbeddedKitchen(plan_file(a={**room, **change}))


@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b'{"kitchens": {}}', b"\xff", b"[" * 9999])
def test_a_file_that_holds_no_plans_is_named(tmp_path, content):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(GndslError, match=r"bad\.json"):
        EmbeddedKitchen(tmp_path / "bad.json")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"plans": "unsen"}, "no plan file"),
        ({"plans": 0}, "count from 1"),
        ({"max_steps": 0}, "from 1 up"),
        ({"open": 3}, "takes names"),
        ({"open": "cabinnet"}, "`cabinet`"),
        ({"on": "fridge"}, "no `fridge` that can be switched on"),
    ],
)
def test_bad_arguments_are_refused(args, message):
    with pytest.raises(GndslError, match=message):
        Source("kitchen", args).make().env.reset(seed=0)


def test_state_and_the_top_view_need_no_opengl():
    code = (
        "import sys; from gndsl.worlds.registry import Source\n"
        "env = Source('kitchen', {'render_mode': 'rgb_array'}).make().env\n"
        "env.reset(seed=0); before = env.render(); env.step(1)\n"
        "assert (env.render() != before).any() and 'pyglet' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parent).returncode == 0


def test_selectors_give_sets_and_pick_by_present_value(room, plan_file, walk):
    env = EmbeddedKitchen(plan_file(a=room), open="cabinet")
    adapter = adapt(env)
    adapter.begin(*env.reset(seed=0))
    facts = ["cabinet", "cabinet[open]", "cabinet[now open]", "cabinet[now closed]"]
    sets = [adapter.fact(name).members for name in facts]
    assert [len(members()) for members in sets] == [2, 1, 1, 1]
    x, _ = adapter.fact("cabinet[now open]").read()
    assert adapter.fact("cabinet[now open].position.x").read() == x
    walk(env, round(4 * x), 4, 1)
    env.step(CLOSE)
    assert [len(members()) for members in sets] == [2, 1, 0, 2]


def test_a_plans_file_in_utf16_is_named_as_a_spec_is(tmp_path):
    (tmp_path / "plans.json").write_text("{}", encoding="utf-16")
    with pytest.raises(GndslError, match="the file is not UTF-8 text; save it as UTF-8"):
        EmbeddedKitchen(str(tmp_path / "plans.json"))
