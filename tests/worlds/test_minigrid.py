import math
import random

import gymnasium
import numpy as np
import pytest
from minigrid.core.actions import Actions

import gndsl
from gndsl.worlds.facts import FactError
from gndsl.worlds.listing import list_facts
from gndsl.worlds.minigrid.scene import code
from gndsl.worlds.registry import Source, adapt
from tests.support.toys import Drawn, make_task

LEFT, RIGHT, FORWARD, PICKUP, DROP, TOGGLE, DONE = Actions
REACH_THE_END = 'net N\nspace { won: bool from "mission.done" }\ngoal A when won\nstart -> A -> end'


def follow(env, fact, actions, seed=0, whole=False):
    """The fact at reset, and after each action."""
    adapter = adapt(env)
    adapter.begin(*env.reset(seed=seed))
    read = adapter.fact(fact).members if whole else adapter.fact(fact).read
    values = [read()]
    for action in actions:
        obs, reward, terminated, _, info = env.step(action)
        adapter.advance(action, obs, reward, terminated, info)
        values.append(read())
    return [None if isinstance(v, tuple) and math.isnan(v[0]) else v for v in values]


def test_a_held_object_is_where_the_agent_is():
    env = Drawn("###### #>k..# ######")
    actions = [PICKUP, FORWARD, DROP]
    assert follow(env, "key", actions) == [(2, 1), (1, 1), (2, 1), (3, 1)]
    assert follow(env, "key.red.held", actions) == [False, True, True, False]
    assert follow(env, "key.ahead", actions) == [True, False, False, True]
    assert follow(env, "agent.carrying", actions) == [False, True, True, False]


def test_the_heading_turns_from_x_toward_y():
    poses = follow(Drawn("### #># ###"), "agent", [RIGHT])
    assert poses == [(1, 1, 0), (1, 1, math.pi / 2)]


def test_a_vanished_object_keeps_its_position_for_one_step():
    env = Drawn("##### #>x.# #####")
    assert follow(env, "box", [TOGGLE, DONE]) == [(2, 1), (2, 1), None]
    assert follow(env, "key", [TOGGLE, DONE]) == [None, (2, 1), (2, 1)]
    assert follow(env, "box.ahead", [TOGGLE]) == [True, False]


def test_a_flag_in_brackets_picks_at_reset_and_follows():
    env = Drawn("###### #>k.L# #D#### ######")
    actions = [RIGHT, TOGGLE, LEFT, PICKUP, FORWARD, FORWARD, TOGGLE]
    assert follow(env, "door[locked].open", actions) == [False] * 7 + [True]
    assert follow(env, "door.open", actions) == [False] * 2 + [True] * 6
    assert set(follow(env, "door[locked]", actions)) == {(4, 1)}
    assert follow(env, "door", actions)[:: len(actions)] == [(1, 2), (4, 1)]  # the nearest


@pytest.mark.parametrize(
    ("fact", "hint"),
    [
        ("key.yelow", "key.yellow"),
        ("door.opens", "door.open"),
        ("agent.x", "agent"),
        ("door[now opn]", "open"),
        ("door[closed]", r"door\[now closed\]"),
    ],
)
def test_an_unknown_fact_names_the_nearest(fact, hint):
    with pytest.raises(FactError, match=f"`{hint}`"):
        follow(Drawn("### #># ###"), fact, [])


def test_a_mission_that_names_no_object_is_an_error():
    with pytest.raises(FactError, match="names no object"):
        follow(Drawn("### #># ###"), "mission.target", [])


@pytest.mark.parametrize(
    "level", ["MiniGrid-Fetch-8x8-N3-v0", "MiniGrid-KeyCorridorS3R3-v0", "BabyAI-PickupDist-v0"]
)
def test_the_mission_target_is_the_object_named(level):
    for seed in range(5):
        env = Source(level).make().env
        place = follow(env, "mission.target", [], seed)[0]
        thing, words = env.unwrapped.grid.get(*place), env.unwrapped.mission.split()
        assert thing.type in words or thing.color in words


def test_the_target_of_put_near_moves_to_the_destination():
    env = gndsl.make("MiniGrid-PutNear-6x6-N2-v1")
    adapter, level = adapt(env), env.unwrapped
    adapter.begin(*env.reset(seed=0))
    target = adapter.fact("mission.target").read
    assert target() == tuple(level.move_pos)
    level.agent_pos, level.agent_dir = (level.move_pos[0] - 1, level.move_pos[1]), 0
    obs, reward, terminated, _, info = env.step(PICKUP)
    adapter.advance(PICKUP, obs, reward, terminated, info)
    assert level.carrying and target() == tuple(level.target_pos)


class Painted(Drawn):
    """`done` paints what is ahead, or else what is held."""

    def step(self, action):
        if action == DONE:
            (self.grid.get(*self.front_pos) or self.carrying).color = "green"
        return super().step(action)


@pytest.mark.parametrize(
    ("mark", "fact", "first"),
    [("b", "ball", LEFT), ("D", "door", LEFT), ("#", "wall", LEFT), ("b", "ball", PICKUP)],
)
def test_an_object_that_changes_in_place_is_selected_anew(mark, fact, first):
    actions = [first, RIGHT if first == LEFT else TOGGLE, DONE]
    places = follow(Painted(f"#### #>{mark}# ####"), f"{fact}.green", actions)
    assert places == [None] * 3 + [(1, 1) if first == PICKUP else (2, 1)]


def test_now_picks_by_a_flags_present_value():
    env, actions = Drawn("###### #>D.L# ######"), [TOGGLE, TOGGLE]
    assert follow(env, "door[now closed]", actions) == [(2, 1), (4, 1), (2, 1)]
    assert follow(env, "door[now open]", actions, whole=True) == [[], [(2, 1)], []]
    assert follow(env, "door.red[now not open][now unlocked].ahead", actions) == [True, False, True]
    assert follow(env, "door[ahead][now closed]", actions) == [(2, 1), None, (2, 1)]


def test_a_set_holds_what_is_carried_and_not_what_has_vanished():
    env = Drawn("###### #>x.k# ######")
    assert follow(env, "box", [TOGGLE], whole=True) == [[(2, 1)], []]
    assert follow(env, "key", [TOGGLE, PICKUP], whole=True)[-1] == [(4, 1), (1, 1)]
    assert follow(env, "key[now not held]", [TOGGLE, PICKUP])[-1] == (4, 1)


def test_one_door_opened_twice_is_not_two_doors():
    net = gndsl.loads(
        'net N\nspace { doors: point[] from "door[now open]" }\n'
        "goal Two when count(doors) == 2\nstart -> Two -> end"
    )
    env = gndsl.wrap(Drawn("##### #>DD# #####"), net)
    env.reset(seed=0)
    ends = [env.step(action)[2] for action in (TOGGLE, TOGGLE, TOGGLE, FORWARD, TOGGLE)]
    assert ends == [False] * 4 + [True]


def test_facts_lists_the_sets():
    listed = list_facts(Source(lambda: Drawn("##### #>DL# #####")), sets=True)
    assert ("door[now closed]", "point[]", "[(2, 1), (3, 1)]") in listed


def levels():
    import minigrid  # noqa: F401

    names = [n for n in gymnasium.registry if n.startswith(("MiniGrid", "BabyAI"))]
    return [name for name in names if "WFC" not in name]


@pytest.mark.filterwarnings("ignore:.*out of date")
def test_every_level_is_tracked_exactly_and_idle_actions_move_nothing():
    rng = random.Random(0)
    for level in levels():
        adapter = Source(level).make()
        env = adapter.env.unwrapped
        adapter.begin(*adapter.env.reset(seed=0))
        adapter.hasten()
        for _ in range(30):
            action = rng.randrange(env.action_space.n)
            before, idle = adapter.observe(), adapter.idle_actions() >> action & 1
            obs, reward, terminated, _, info = adapter.env.step(action)
            adapter.advance(action, obs, reward, terminated, info)
            cells = bytes(map(code, env.grid.grid))
            assert adapter.observe().startswith(cells), level
            assert not idle or "Dynamic" in level or adapter.observe() == before, level


def offered(env):
    interface = make_task(REACH_THE_END, env)[0].interface
    pairs = zip(interface.actions, interface.always_offered, strict=True)
    return {name for name, always in pairs if always}


def test_done_is_offered_only_where_the_level_gives_it_a_meaning():
    assert "done" in offered("MiniGrid-GoToDoor-5x5-v0")
    assert offered("MiniGrid-UnlockPickup-v0") == {"left", "right"}


def test_a_level_with_a_step_of_its_own_is_offered_every_action():
    class Own(Drawn):
        def step(self, action):
            return super().step(action)

    assert len(offered(lambda: Own("#### #>.# ####"))) == 7


def test_two_keys_follows_the_paper():
    env = gndsl.make("two-keys")
    level, orders = env.unwrapped, set()
    assert (env.action_space.n, level.max_steps, level.width) == (5, 300, 13)
    for seed in range(200):
        env.reset(seed=seed)
        doors = [level.grid.get(6, 9), level.grid.get(9, 6)]
        assert all(door.is_locked for door in doors)
        orders.add(tuple(door.color for door in doors))
        loose = [t for t in level.grid.grid if t and t.type in ("key", "goal")]
        inside = {t.type + t.color: min(t.cur_pos) >= 7 for t in loose}
        assert inside == {"keyyellow": False, "keygreen": False, "goalgreen": True}
        assert np.min(level.agent_pos) < 6
    assert orders == {("yellow", "green"), ("green", "yellow")}


def test_each_object_is_counted_once():
    env = Drawn("###### #>xL.# ######")
    actions = [TOGGLE, PICKUP, DROP, PICKUP, FORWARD, TOGGLE, TOGGLE, TOGGLE]
    assert follow(env, "box.opened", actions) == [0] + [1] * 8
    assert follow(env, "key.taken", actions) == [0, 0] + [1] * 7
    assert follow(env, "key.blue.taken", actions) == [0] * 9
    for fact in ("door.opened", "door.unlocked"):
        assert follow(env, fact, actions) == [0] * 6 + [1] * 3
