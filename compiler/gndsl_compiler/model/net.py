"""The Goal Net: a spec with its names resolved, its types checked and its templates expanded."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from gndsl_compiler.diagnostics import Diagnostic, Problem, Span, SpecError
from gndsl_compiler.model.scenarios import Scenario
from gndsl_compiler.plan import Candidate, Env, Expr, Feature, Flow, Goal, Rewards
from gndsl_compiler.semantics.progress import Progress, Stepper

if TYPE_CHECKING:
    import networkx as nx


@dataclass
class Spans:
    """Where each part was written. Each list runs beside the net's table of the same name."""

    features: dict[str, Span] = field(default_factory=dict)
    goals: list[Span] = field(default_factory=list)
    scopes: list[Span] = field(default_factory=list)
    places: list[Span] = field(default_factory=list)
    splits: list[Span] = field(default_factory=list)
    syncs: list[Span] = field(default_factory=list)
    gates: list[Span] = field(default_factory=list)
    candidates: list[Span] = field(default_factory=list)
    # By (owner, word): a goal's or composite's full name and `when`, `avoid` and so on. The
    # net's guards and the `end`, `fail` and `step` of `rewards` have the owner "".
    clauses: dict[tuple[str, str], Span] = field(default_factory=dict)


@dataclass(eq=False, repr=False)
class GoalNet:
    name: str
    env: Env | None
    space: tuple[Feature, ...]
    agent: Expr | None
    predicates: tuple[Expr, ...]
    goals: tuple[Goal, ...]
    flow: Flow
    rewards: Rewards
    candidates: tuple[Candidate, ...]
    scenarios: tuple[Scenario, ...]
    spans: Spans
    # Each file's text by its path: the root file first, then its imports.
    sources: dict[str, str]

    def __repr__(self) -> str:
        return f"<GoalNet {self.name}: {len(self.goals)} goals>"

    def __getstate__(self) -> dict[str, Any]:
        # The stepper holds closures, which cannot be copied to another process.
        return {key: value for key, value in vars(self).items() if key != "stepper"}

    @property
    def continuing(self) -> bool:
        """Whether the net has no `end`, and so is judged by its return."""
        own = (place for place in self.flow.places if place.scope == 0)
        return not any(way.kind == "end" for place in own for way in place.ways)

    @cached_property
    def graph(self) -> "nx.DiGraph[str]":
        from gndsl_compiler.model.graph import build_graph

        return build_graph(self)

    @cached_property
    def stepper(self) -> Stepper:
        return Stepper(self)

    def start(self, features: Mapping[str, Any] | None = None) -> Progress:
        """A new episode. `features`, the values at reset, are what `prev` first sees."""
        return self.stepper.start(features)

    def feature_error(self, name: str, message: str, suggestion: str | None = None) -> SpecError:
        """An error placed at the declaration of a feature."""
        span = self.spans.features[name]
        text = self.sources[span.file]
        return SpecError([Diagnostic.at(span, text, Problem.FEATURE.code, message, suggestion)])
