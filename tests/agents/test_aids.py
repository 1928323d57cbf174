"""Turning aids off, in training and afterwards, and what the summary says was chosen."""

import json

import gymnasium
import numpy as np
import pytest
from click.testing import CliRunner
from gymnasium import spaces

import gndsl
from gndsl.agents.parts import AIDS
from gndsl.cli import main
from tests.agents.scripts import prepare
from tests.support.toys import THERE_AND_BACK, Corridor, Drawn, corridor

EXIT = """net N
space { agent: pose; exit: point from "goal" }
goal Exit when agent == exit
start -> Exit -> end
"""
AMOUNTS = ("revisit_penalty", "action_gap", "sprint")


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def register(monkeypatch):
    def register(kind, **options):
        spec = gymnasium.envs.registration.EnvSpec(f"{kind.__name__}-v0", kind, **options)
        monkeypatch.setitem(gymnasium.registry, spec.id, spec)
        return spec.id

    return register


def built(agent="gnet", **settings):
    """The aids of a learner, its amounts of those that have one, and its wrappers."""
    learner, _ = prepare(EXIT, lambda: Drawn("##### #>.G# #####"), agent, hidden=8, **settings)
    amounts = {name: getattr(learner.settings, name) for name in AMOUNTS}
    wrappers = {type(wrapper).__name__ for wrapper in learner.actor.wrappers}
    return set(learner.recipe.parts) & set(AIDS), amounts, wrappers


@pytest.mark.parametrize("agent", ["gnet", "haigo", "qrm"])
def test_aids_false_turns_off_every_aid(agent):
    assert built(agent, aids=False) == (set(), dict.fromkeys(AMOUNTS, 0), set())


@pytest.mark.parametrize("aid", [*AMOUNTS, "detours", "own_frame", "action_offers"])
def test_without_turns_off_one_aid_and_no_other(aid):
    usual, amounts, wrappers = built()
    assert (aid in usual, all(amounts.values())) == (True, True)
    wrapper = {"revisit_penalty": "RevisitPenalty", "detours": "Detours"}.get(aid)
    assert wrappers == {"RevisitPenalty", "Detours"}
    amounts = {name: amount * (name != aid) for name, amount in amounts.items()}
    assert built(without=[aid]) == (usual - {aid}, amounts, wrappers - {wrapper})


@pytest.mark.parametrize("off", [{"aids": False}, {"without": AMOUNTS}])
def test_an_amount_that_the_user_gives_wins(off):
    aids, amounts, wrappers = built(**off, revisit_penalty=2, sprint=7)
    assert amounts == {"revisit_penalty": 2, "action_gap": 0, "sprint": 7}
    assert aids & set(AMOUNTS) == {"revisit_penalty", "sprint"}
    assert "RevisitPenalty" in wrappers


@pytest.mark.parametrize(
    ("agent", "settings", "cause"),
    [
        ("gnet", {"without": ["detour"]}, "`without.*detours"),
        ("qrm", {"objective": "return"}, "keep their papers' definitions"),
        ("gnet", {"objective": "return", "reward": "score"}, 'needs `reward = "net"`'),
    ],
)
def test_a_setting_that_cannot_hold_is_refused(agent, settings, cause, tmp_path):
    net, out = gndsl.loads(THERE_AND_BACK), tmp_path / "run"
    with pytest.raises(gndsl.GndslError, match=cause):
        gndsl.train(net, corridor, agent=agent, settings=settings, frames=1, out=out)
    assert not out.exists()


class Fidget(gymnasium.Env):
    """Always looks the same. At step 55, it lets through whoever has not kept to one action."""

    action_space, observation_space = spaces.Discrete(2), spaces.Box(0, 1, (1,))

    def reset(self, *, seed=None, options=None):
        self._actions = []
        return np.float32([0]), {"through": False}

    def step(self, action):
        self._actions.append(int(action))
        through = len(self._actions) == 55 and len(set(self._actions)) > 1
        return np.float32([0]), 0.0, False, False, {"through": through}


def test_a_greedy_agent_acts_by_its_weights_alone(register, tmp_path):
    """Whatever the weights, they give one action here. Only the revisit penalty can vary it."""
    name = register(Fidget, max_episode_steps=60)
    net = gndsl.loads("net N\nspace { through: bool }\ngoal A when through\nstart -> A -> end")
    run = gndsl.train(net, name, frames=1, out=tmp_path)
    for greedy in (False, True):
        assert run.evaluate(episodes=1, greedy=greedy).success != greedy
        printed = cli("eval", run.path, "--episodes", 1, "--json", *["--greedy"] * greedy).stdout
        assert json.loads(printed)["success"] != greedy
        env = gymnasium.make(name)
        agent = gndsl.load_agent(run.path, env, greedy=greedy)
        action = agent.start(*env.reset())
        for _ in range(55):
            action = agent.step(*env.step(action))
        assert agent.status == ("running" if greedy else "succeeded")


@pytest.mark.parametrize(
    ("config", "learner"),
    [
        ("", "gnet with tables, acting by a plan on its counted model"),
        ('objective = "goals"', "gnet with tables"),
    ],
)
def test_the_summary_names_the_learner(config, learner, register, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "n.gnet").write_text(THERE_AND_BACK + "rewards { step = right }")
    (tmp_path / "n.toml").write_text(config)
    env = register(Corridor, max_episode_steps=40)
    result = cli("train", "n.gnet", "--env", env, "--config", "n.toml", "--frames", 3000)
    assert f"The learner is {learner}.\n" in result.stdout
