"""One Gymnasium environment's facts and observations. Other simulators subclass this."""

import logging
import math
import random
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit
from numpy.typing import NDArray

from gndsl.worlds import observation
from gndsl.worlds.actions import Actions
from gndsl.worlds.costs import Costs
from gndsl.worlds.encodings import Encoding, encodings
from gndsl.worlds.facts import (
    Fact,
    FactError,
    MissingFactError,
    describe,
    follow,
    is_name_set,
    nearest,
    parse_chain,
    public_names,
)
from gndsl.worlds.generators import seed_generators
from gndsl.worlds.interface import Array, Interface
from gndsl.worlds.masks import MaskReader
from gndsl.worlds.unmodified import changes_observation, is_from_a_library, layers
from gndsl_compiler.errors import GndslError

Env = gymnasium.Env[Any, Any]
Labeller = Callable[[Env, Any, dict[str, Any]], Mapping[str, Any]]

DEFAULT_TIME_LIMIT = 1000
PARTIAL_VIEW_KEY = "partial_view"
"""In `metadata`, true for an observation that shows only a part of the world."""

log = logging.getLogger("gndsl")


class Adapter:
    """Follows an environment that somebody else steps, through `begin` and `advance`."""

    stride: float | None = None
    """How far one step moves the agent, if that need not be measured."""
    turn = math.pi / 2
    """How far one step turns it."""
    lanes = 64
    """How many copies to run."""
    repeatable = False
    """Set where steps are known not to be random, though the observation may hide some state."""
    slow = False
    """Whether steps take long enough to be worth worker processes."""
    costs = Costs()
    """What its calls are known to cost at the least, where that should ration validation."""
    by_the_rules = False
    """Whether `idle_actions` may go by the simulator's rules, which a wrapper might change."""
    moves_by_itself = False
    """Set where the world changes whatever the agent does. An idle action is then a way to wait."""
    has_own_view = False
    """Whether `arrays` and `observe` show the simulator's state, in place of its observation."""
    has_partial_view = False
    """Whether that view can be a `partial` one."""

    def __init__(
        self,
        env: Env,
        labeller: Labeller | None = None,
        pixels: bool = False,
        partial: bool = False,
        trained: Interface | None = None,
    ) -> None:
        """An agent that was `trained` keeps the view and the actions that it learned from."""
        keeps_own = trained is not None and not trained.wrapped_view
        self.wrapped_view = self.has_own_view and not keeps_own and changes_observation(env)
        """Whether a learner sees what the user's wrapper gives, and no own view."""
        self.partial = partial
        """Whether it sees no feature."""
        self._stored_arrays = trained.arrays if trained else {}
        self.actions = Actions(env.action_space, trained)
        self.runs_user_code = labeller is not None or not is_from_a_library(env)
        self.masks = MaskReader(env, self.actions)
        self._found_limit: int | None = None
        self._time_limits = [one for one in layers(env) if isinstance(one, TimeLimit)]
        self.env = env
        self.pixels = pixels
        self.labeller = labeller
        self.obs: Any = None
        self.info: dict[str, Any] = {}
        self.action: Any = None
        self.reward = 0.0
        self.terminated = False
        self.labels: Mapping[str, Any] = {}
        self.reads_obs = labeller is not None or self.wrapped_view
        self._obs_checked = False
        self.attach()
        if partial and self.has_own_view and not (self.wrapped_view or self.has_partial_view):
            raise GndslError(
                "This simulator has no partial view. Use --obs state, or --obs pixels for what "
                "the agent's camera sees."
            )

    def attach(self) -> None:
        """A subclass sets itself up here. The environment may not have been reset yet."""

    def reset_env(self, seed: int) -> tuple[Any, dict[str, Any]]:
        """The result of `env.reset`, for `begin`."""
        if self.runs_user_code:
            seed_generators(seed)
        result = self.env.reset(seed=seed)
        match result:
            case (_, Mapping()):
                return result
        raise GndslError(
            "The environment's `reset` must return the observation and a dict, as in "
            f"`return obs, {{}}`. It returned {describe(result)}."
        )

    def step_at_random(self) -> tuple[bool, bool]:
        """Plays a legal action from the action space's own generator. Gives how that ends."""
        space, mask = self.env.action_space, self.masks(self.obs, self.info)
        if mask and not any(mask):
            return True, False
        if mask:
            rng = random.Random(int(space.np_random.integers(2**62)))
            action = self.actions.env_action(self.actions.draw(mask, rng))
        else:
            action = space.sample()
        obs, reward, terminated, truncated, info = self.env.step(action)
        self.advance(action, obs, reward, terminated, info)
        return terminated, truncated

    def close(self) -> None:
        """An environment that fails to close must not cost a result, or hide another error."""
        try:
            self.env.close()
        except Exception as error:
            log.warning("Closing the environment raised %s: %s", type(error).__name__, error)

    def begin(self, obs: Any, info: dict[str, Any]) -> None:
        """Take in the result of `env.reset`."""
        self.advance(None, obs, 0.0, False, info)

    def advance(
        self, action: Any, obs: Any, reward: Any, terminated: bool, info: dict[str, Any]
    ) -> None:
        """Take in the result of `env.step`."""
        self.action, self.obs, self.info = action, obs, info
        self.reward, self.terminated = reward, terminated
        if self.labeller:
            self.labels = self.labeller(self.env, obs, info)
            if not isinstance(self.labels, dict | Mapping):
                raise GndslError("The labeller must return a dict from fact names to values.")

    # Facts

    def fact(self, name: str) -> Fact:
        """How to read `name`. Call it after the first `begin`, when the labeller has run."""
        name = name.strip()
        head = re.split(r"[.\[]", name, maxsplit=1)[0]
        if head not in self.labels and (own := self.own_fact(head, name)):
            return own
        links = parse_chain(name[len(head) :])
        if head in self.labels or head not in _ROOTS:
            read = self._bare_reader(head, links, name)
            return Fact(read, flag=None if links else lambda: self._flag(head, read))
        if head == "env" and links and isinstance(links[0], str):
            holder = self._holder(links[0])
            return Fact(lambda: follow(holder, links))
        self.reads_obs |= head == "obs"
        return Fact(lambda: follow(getattr(self, head), links))

    def own_fact(self, head: str, name: str) -> Fact | None:
        """A fact in the simulator's own words, or None if `head` is not one of them."""
        return None

    def catalogue(self) -> list[str]:
        """The facts worth listing. More can be read: any chain from `obs`, `info` and `env`."""
        names = [*self.label_names(), *_chains("obs", self.obs), *_chains("info", self.info)]
        level = self.env.unwrapped
        for name in public_names(level):
            value = vars(level).get(name)
            if isinstance(value, bool | int | float | np.number) or _is_short(value):
                names.append(f"env.{name}")
        return [*names, "action", "reward", "terminated"]

    def label_names(self) -> list[str]:
        """Those of the labeller's keys that `from` can spell."""
        keys = [key for key in self.labels if isinstance(key, str)]
        return [key for key in keys if re.fullmatch(r"[^.\[]+", key) and key == key.strip()]

    def _holder(self, attribute: str) -> Env:
        """The outermost wrapper that has the attribute, or else the bare environment."""
        *wrappers, bare = layers(self.env)
        return next((wrapper for wrapper in wrappers if hasattr(wrapper, attribute)), bare)

    def _flag(self, name: str, read: Callable[[], Any]) -> Any:
        """A flag that is no key may be a member of a set of names."""
        if name not in self.labels and name not in self.info:
            sets = list(filter(is_name_set, (*self.labels.values(), *self.info.values())))
            if sets:
                return any(name in names for names in sets)
        return read()

    def _bare_reader(self, head: str, links: list[Any], name: str) -> Callable[[], Any]:
        def read() -> Any:
            source = self.labels if head in self.labels else self.info
            if head not in source:
                known = [fact.removeprefix("info.") for fact in self.catalogue()]
                raise MissingFactError(f"this world has no such fact. {nearest(name, known)}")
            return follow(source[head], links) if links else source[head]

        if not head:
            raise FactError("a fact starts with a name.")
        return read

    # What a learner sees

    def arrays(self) -> dict[str, Array]:
        observation.check_readable(self._parts, self.pixels)
        return {leaf.name: leaf.array for leaf in self._parts}

    def observe(self) -> bytes:
        """The arrays, packed end to end."""
        if not self._obs_checked:
            observation.check_fit(self._parts, self.obs)
            self._obs_checked = True
        return observation.pack(self._parts, self.obs)

    def outside_its_space(self) -> Iterator[str]:
        """The arrays that now hold a value which agents cannot read as it is."""
        if self.wrapped_view or not self.has_own_view:
            yield from observation.outside(self._parts, self.obs)

    @cached_property
    def _parts(self) -> list[observation.Leaf]:
        """Those of the leaves that a learner sees."""
        return self._leaves()

    def _leaves(self) -> list[observation.Leaf]:
        space = self.env.observation_space
        return list(observation.leaves(space, self.encodings, self._stored_arrays))

    def encodings(self, space: spaces.Space[Any]) -> Iterable[Encoding]:
        """The ways to read one space of the observation, the best first."""
        return encodings(space, self.pixels)

    def needs_memory(self) -> bool:
        return self.partial or any(one.metadata.get(PARTIAL_VIEW_KEY) for one in layers(self.env))

    def action_names(self) -> list[str]:
        plain = self.actions.names()
        names = self.own_action_names()[: len(plain)]
        own_space = self.env.action_space == self.env.unwrapped.action_space
        return names if len(names) == len(plain) and own_space else plain

    def own_action_names(self) -> list[str]:
        """The simulator's. A level may use only the first few, and a wrapper may have others."""
        return []

    def idle_actions(self) -> int:
        """A bit for each action that the simulator's rules say would change nothing now."""
        return 0

    def offer_as(self, interface: Interface) -> None:
        """Takes up what the survey or the training found."""
        # An agent that was never offered idle actions does not know what they are worth.
        self.by_the_rules |= not all(interface.always_offered)
        self._found_limit = interface.found_limit

    def time_limit(self) -> int:
        """The most steps that this episode may take, as far as is known."""
        limits = self.declared_time_limit(), self._found_limit
        return min(filter(None, limits), default=DEFAULT_TIME_LIMIT)

    def declared_time_limit(self) -> int | None:
        limits = [wrapper._max_episode_steps for wrapper in self._time_limits]
        return min(filter(None, (self.own_time_limit(), *limits)), default=None)

    def own_time_limit(self) -> int | None:
        return None

    def reach(self) -> float:
        return min(max(self.time_limit() / 4, 10), 100)

    def picture(self) -> NDArray[np.uint8] | None:
        """The scene for people to watch, as [height, width, 3], if the environment draws one."""
        frame: Any = self.env.render() if self.env.render_mode == "rgb_array" else None
        return frame if isinstance(frame, np.ndarray) else None

    def prepare(self) -> None:
        """Like `hasten`, but called before the first reset."""

    def hasten(self) -> None:
        """Skip work that nothing reads. Called only on environments that gndsl made itself."""


_ROOTS = ("obs", "info", "env", "action", "reward", "terminated")


def _is_short(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 1 and 0 < value.size <= 16 and value.dtype.kind in "biuf"
    if isinstance(value, tuple | list):
        return 0 < len(value) <= 16 and all(isinstance(n, int | float | np.number) for n in value)
    return False


def _chains(name: str, value: Any) -> Iterator[str]:
    """The facts inside a value that `from` can spell."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            if isinstance(key, str) and re.fullmatch(r"\w[\w-]*", key):
                if isinstance(item, np.ndarray) and item.shape in ((2,), (3,)):
                    yield f"{name}.{key}"  # it may be a point
                yield from _chains(f"{name}.{key}", item)
            elif isinstance(key, int | np.integer):
                yield from _chains(f"{name}[{int(key)}]", item)
    elif is_name_set(value):
        yield name
        yield from (f"{name}.{one}" for one in sorted(value) if re.fullmatch(r"\w[\w-]*", one))
    elif _is_short(value) or isinstance(value, tuple):
        for index, item in enumerate(value):
            yield from _chains(f"{name}[{index}]", item)
    else:
        yield name
