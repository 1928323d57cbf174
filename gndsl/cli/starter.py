"""The text of a starter spec: a plain one, or one that reads an environment's facts."""

import re
from collections.abc import Collection
from contextlib import closing
from typing import TYPE_CHECKING, Any

from gndsl.extras import needing_train
from gndsl_compiler.errors import GndslError
from gndsl_compiler.formats.spec_text import literal
from gndsl_compiler.model import check_text
from gndsl_compiler.model.expressions import TYPES
from gndsl_compiler.plan import POINTS

if TYPE_CHECKING:
    from gndsl.worlds.listing import Listed

    Facts = dict[str, Listed]

# A fact is kept only if each of this many episodes starts with it.
SEEDS = 32
SLOW_SEEDS = 3
SECONDS = 2.0
MOST_SUGGESTED = 40

_PLAIN = """\
# Fetch a key, then walk to the exit. Replace the features and goals with your own.
net {name}
env "two-keys"

# `gndsl facts --env ID` lists what `from` can read.
space {{
  agent: pose
  key: point
  exit: point from "goal"
  has_key: bool from "key.held"
}}

goal Key when has_key toward key
goal Exit when agent == exit

start -> Key -> Exit -> end

test "the key comes first" {{
  step agent = (5, 5, 0), key = (2, 2), exit = (5, 5)
  expect next Key
  step has_key = true
  step
  expect succeeded
}}
"""

_FILLED = """\
# A first guess at the task. Add the goals that lead up to it.{labeller}
net {name}
env {env}

space {{
{features}
}}

goal Done {clauses}

start -> Done -> end
"""

# Plainer names for some facts, and for those that are reserved words.
_FEATURE_NAMES = {"goal": "exit", "reward": "env_reward", "mission.target": "target"}
_MINOR = re.compile(r"env\.|action$|.*\.(ahead|locked)$|.*\[now ")


def plain_spec(stem: str) -> str:
    """`stem` is the file's name, which the net is called after."""
    return _PLAIN.format(name=_net_name(stem))


def filled_spec(stem: str, env: str, args: dict[str, Any], labeller: str | None) -> str:
    facts, step_reward = _survey(env, args, labeller)
    clauses, used = _first_goal(facts, step_reward)
    # A feature that nothing reads is a warning, so the rest wait behind a `#`.
    spare = [fact for fact in facts if fact not in used and not _MINOR.match(fact)]
    names: dict[str, str] = {}
    for fact in [*used, *spare[:MOST_SUGGESTED]]:
        wanted = _FEATURE_NAMES.get(fact, fact.removeprefix("info."))
        wanted = re.sub(r"^(\w+)\[([a-z]+)\]", r"\2_\1", wanted)
        names[fact] = _as_name(re.sub(r"[.\[\]\s-]+", "_", wanted), "fact", names.values())
    lines = [
        f"  {'# ' * (fact not in used)}{name}: {_type(facts[fact])}"
        + f" from {literal(fact)}" * (name != fact)
        for fact, name in names.items()
    ]
    if spare:
        hint = "  # Take the `#` off a fact to use it in a goal. `gndsl facts` lists them all."
        lines[len(used) : len(used)] = [*[""] * bool(used), hint]
    settings = ", ".join(f"{key} = {literal(value)}" for key, value in args.items())
    text = _FILLED.format(
        name=_net_name(stem),
        labeller=f"\n# Train it with --labeller {labeller}" if labeller else "",
        env=literal(env) + f" ({settings})" * bool(settings),
        features="\n".join(lines),
        clauses=clauses.format(*(names[fact] for fact in used)),
    )
    built = check_text(text).net
    if built is None or built.env is None or built.env.args != args:
        raise GndslError(
            f"a spec cannot hold the arguments `{settings}`: each must be a number, text, true, "
            "false, null or a list of those."
        )
    return text


def _type(fact: "Listed") -> str:
    """Only an observation has a declared type. Any other whole number may not stay whole."""
    return "float" if fact.type == "int" and not fact.name.startswith("obs") else fact.type


def _survey(env: str, args: dict[str, Any], labeller: str | None) -> "tuple[Facts, float]":
    """The facts that every episode has, and what an ordinary step pays."""
    with needing_train():
        from gndsl.worlds.costs import Stopwatch
        from gndsl.worlds.generators import keeping_generators
        from gndsl.worlds.listing import facts_of
        from gndsl.worlds.registry import Source

        with keeping_generators(), closing(Source(env, args, labeller).make()) as adapter:
            listings, watch = [facts_of(adapter, 0)], Stopwatch()
            step_reward = 0.0 if adapter.terminated else adapter.reward
            most = SLOW_SEEDS if adapter.slow else SEEDS
            while len(listings) < watch.costs.afford("reset", SECONDS, SLOW_SEEDS, most):
                with watch.timing("reset"):
                    listings.append(facts_of(adapter, len(listings)))
    present = [{one.name for one in facts if one.value != "absent"} for facts in listings]
    steady = set.intersection(*present)
    kept = {one.name: one for one in listings[0] if one.name in steady and one.type in TYPES}
    return kept, step_reward


def _first_goal(facts: "Facts", step_reward: float) -> tuple[str, list[str]]:
    """The clauses of a goal that finishes the environment's own task, and the facts for each {}."""
    located = [name for name, fact in facts.items() if fact.type in POINTS]
    if "mission.done" in facts:
        target = next((name for name in ("mission.target", "goal") if name in located), None)
        if target and "agent" in located:
            return "when {2} toward {1}", ["agent", target, "mission.done"]
        return "when {}", ["mission.done"]
    for name, fact in facts.items():
        if name.removeprefix("info.") in ("success", "is_success") and fact.type not in POINTS:
            return "when {}" if fact.type == "bool" else "when {} > 0", [name]
    # What an ordinary step pays tells how episodes are meant to end: soon, late or with a prize.
    if step_reward < 0:
        return "when {}", ["terminated"]
    if step_reward > 0:
        return "when steps >= 100 avoid {}", ["terminated"]
    return "when {} and {} > 0", ["terminated", "reward"]


def _net_name(stem: str) -> str:
    words = re.split(r"[\s_.-]+", stem)
    return _as_name("".join(word[:1].upper() + word[1:] for word in words), "Task")


def _as_name(wanted: str, filler: str, taken: Collection[str] = ()) -> str:
    """`wanted`, changed as little as it takes for the language to accept it."""

    def accepted(name: str) -> bool:
        symbols = (checked := check_text(f"space {{ {name}: bool }}")).symbols
        return not checked.diagnostics and len(symbols) == 1 and name not in taken

    wanted = "".join(letter for letter in wanted if f"a{letter}".isidentifier()).strip("_")
    numbered = (f"{filler}{number}" for number in range(2, len(taken) + 3))
    return next(filter(accepted, (wanted, f"{filler}_{wanted}".strip("_"), *numbered)))
