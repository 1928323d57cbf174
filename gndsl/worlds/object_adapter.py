"""The facts that Minigrid and Miniworld share: the agent, the objects and the mission."""

from abc import ABC, abstractmethod
from typing import Any, Generic, Protocol, TypeVar

from gndsl.worlds.adapter import Adapter
from gndsl.worlds.facts import Fact
from gndsl.worlds.objects import FLAGS, Choice, Vocabulary
from gndsl.worlds.selectors import Filtered, Selection, check_flags, place_fact, split_conditions


class Scene(Protocol):
    x: Any
    y: Any
    heading: float
    carried: Any


S = TypeVar("S", bound=Selection)


class ObjectAdapter(Adapter, ABC, Generic[S]):
    """A subclass keeps `_scene` and `_selections` up to date in `advance`."""

    has_own_view = True
    _scene: Scene

    def attach(self) -> None:
        self._level: Any = self.env.unwrapped
        self._selections: dict[Choice, S] = {}

    @abstractmethod
    def _restart(self) -> None:
        """Read the scene and the mission of a new episode."""

    @abstractmethod
    def _vocabulary(self) -> Vocabulary: ...

    @abstractmethod
    def _select(self, choice: Choice) -> S: ...

    @abstractmethod
    def _object_facts(self) -> list[str]:
        """Those worth listing in this episode."""

    def begin(self, obs: Any, info: dict[str, Any]) -> None:
        self._restart()
        for selection in self._selections.values():
            selection.restart()
        Adapter.advance(self, None, obs, 0.0, False, info)

    def own_fact(self, head: str, name: str) -> Fact | None:
        scene = self._scene
        if name == "agent":
            return Fact(lambda: (scene.x, scene.y, scene.heading), "pose")
        if name == "agent.carrying":
            return Fact(lambda: scene.carried is not None, "bool")
        if name == "mission.done":
            return Fact(lambda: bool(self.terminated and self.reward > 0), "bool")
        vocabulary = self._vocabulary()
        if head not in (*vocabulary.types, "agent", "mission"):
            return None
        name, conditions = split_conditions(name)
        check_flags(conditions, FLAGS)
        choice, flag = vocabulary.parse(head, name)
        if choice not in self._selections:
            self._selections[choice] = self._select(choice)
            self._selections[choice].restart()
        base = self._selections[choice]
        chosen = Filtered(base, conditions, lambda: (scene.x, scene.y)) if conditions else base
        return Fact(chosen.flag(flag), "bool") if flag else place_fact(chosen)

    def catalogue(self) -> list[str]:
        own = ["agent", "agent.carrying", *self._object_facts(), "wall.ahead", "mission.done"]
        return [*own, *super().catalogue()]
