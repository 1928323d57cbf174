"""Assembles a Goal Net from a parsed file and its imports."""

from typing import Any, TypeVar

from gndsl_compiler.diagnostics import Problem, Report, Span, did_you_mean
from gndsl_compiler.model import operators
from gndsl_compiler.model.candidates import expand_candidates
from gndsl_compiler.model.declarations import Block, declare_block
from gndsl_compiler.model.expressions import Checker
from gndsl_compiler.model.files import Module
from gndsl_compiler.model.goals import Expander
from gndsl_compiler.model.names import Names, Symbols, Template
from gndsl_compiler.model.net import GoalNet, Spans
from gndsl_compiler.model.scenarios import ScenarioReader, literal
from gndsl_compiler.model.viewpoints import with_viewpoints
from gndsl_compiler.plan import POINTS, Env, Expr, Feature, Rewards
from gndsl_compiler.syntax import tree

_S = TypeVar("_S", bound=tree.Statement)
DEFAULT_REWARDS = {"end": 1.0, "fail": 0.0, "step": 0.0}


class NetBuilder:
    def __init__(self, module: Module, report: Report, symbols: Symbols) -> None:
        self._module, self._report, self._symbols = module, report, symbols
        self._checker = Checker(report, symbols)
        self._names = Names()
        # For each imported file: its own templates, and its names, which add those it imports.
        self._libraries: dict[Module, tuple[dict[str, Template], Names]] = {}

    def build(self) -> GoalNet | None:
        """The net, or None for a library. It is fit for use only if nothing was reported."""
        names, checker = self._names, self._checker
        space = self._space()
        block = declare_block(self._module.statements, names, checker, top=True)
        own_templates = list(names.templates.values())
        self._import(self._module, names)
        header = self._header(block)
        names.open_ended = header is None and not space
        for binding in names.values.values():
            checker.resolve(binding)
        agent = self._agent()
        expanded: set[Span] = set()
        expander = Expander(checker, agent, expanded)
        if header:
            expander.net(header.name, header.clauses, block)
        spare = Expander(checker, agent, expanded)
        for template in own_templates:
            if template.symbol.span not in expanded:
                spare.try_template(template)
        if header is None:
            return None
        spans = expander.spans
        spans.features = {name: names.values[name].symbol.span for name in space}
        candidates = list(expand_candidates(block, checker, agent))
        spans.candidates = [span for _, span in candidates]
        goals = {goal.name: span for goal, span in zip(expander.goals, spans.goals, strict=True)}
        reader = ScenarioReader(checker, names, space, goals)
        net = GoalNet(
            name=header.name.text,
            env=self._env(),
            space=tuple(space.values()),
            agent=agent,
            predicates=tuple(expander.predicates),
            goals=tuple(expander.goals),
            flow=expander.wiring.flow(expander.scopes),
            rewards=self._rewards(spans),
            candidates=tuple(candidate for candidate, _ in candidates),
            scenarios=tuple(reader.read(test) for test in self._all(tree.TestDecl)),
            spans=spans,
            sources=self._report.sources,
        )
        net.space = with_viewpoints(net)
        return net

    def _all(self, kind: type[_S]) -> list[_S]:
        return [statement for statement in self._module.statements if isinstance(statement, kind)]

    def _single(self, kind: type[_S]) -> _S | None:
        found = self._all(kind)
        for extra in found[1:]:
            self._symbols.duplicate(extra.keyword.text, extra.keyword.span, found[0].keyword.span)
        return found[0] if found else None

    def _header(self, block: Block) -> tree.NetDecl | None:
        """The `net` statement. A file that needs one and lacks it is still checked as a net."""
        if header := self._single(tree.NetDecl):
            self._symbols.declare(header.name, "net", header.doc)
            return header
        spans = [*block.flows, *(decl.name for decl, _ in block.goals.values())]
        if not spans and not block.end and not block.candidates and not self._all(tree.TestDecl):
            return None
        first = self._module.statements[0].keyword
        if not any("net" in one.keyword.text.lower() for one in self._all(tree.Broken)):
            message = "a file with goals, flows or tests needs a `net` statement"
            self._report.error(Problem.DECLARATION, first.span, message, "start it with `net Name`")
        return tree.NetDecl(first, first, [])

    def _space(self) -> dict[str, Feature]:
        space: dict[str, Feature] = {}
        for typed in (typed for decl in self._all(tree.SpaceDecl) for typed in decl.features):
            name = typed.name.text
            binding = self._checker.bind(self._names, typed.name, "feature", typed.doc)
            value = binding.value = self._checker.declared(typed)
            if value:
                binding.symbol.type = value.expr.type
                fact = name if typed.fact is None else typed.fact
                most = self._checker.most_members(typed.size)
                feature = Feature(name, value.expr.type, fact, value.values, most=most)
                space.setdefault(name, feature)
            else:
                self._names.broken.add(name)
        return space

    def _import(self, module: Module, names: Names) -> None:
        """Adds the templates of a file's imports. They see the net's features behind their own."""
        behind: dict[str, Template] = {}
        for span, imported in module.imports:
            if imported is None:
                names.broken_import = True
                continue
            if imported not in self._libraries:
                library = Names(self._names)
                declare_block(imported.statements, library, self._checker, top=True)
                self._libraries[imported] = dict(library.templates), library
                self._import(imported, library)
            own, library = self._libraries[imported]
            names.broken |= library.broken
            names.broken_import |= library.broken_import
            behind = library.templates | behind
            for name, template in own.items():
                other = names.templates.setdefault(name, template)
                if other is not template:
                    clash = other.symbol.span if other.symbol.span.file == span.file else span
                    first = other if clash is span else template
                    self._symbols.duplicate(name, clash, first.symbol.span)
        names.templates = behind | names.templates

    def _agent(self) -> Expr | None:
        binding = self._names.values.get("agent")
        value = binding.value if binding else None
        return value.expr if value and value.expr.type in POINTS else None

    def _settings(self, settings: list[tree.Setting]) -> dict[str, tree.Setting]:
        found: dict[str, tree.Setting] = {}
        for setting in settings:
            name = setting.name
            if found.setdefault(name.text, setting) is not setting:
                self._symbols.duplicate(name.text, name.span, found[name.text].name.span)
        return found

    def _env(self) -> Env | None:
        decl = self._single(tree.EnvDecl)
        if decl is None:
            return None
        settings = self._settings(decl.settings).items()
        args: dict[str, Any] = {key: literal(one.value, self._report) for key, one in settings}
        return Env(decl.id, args)

    def _rewards(self, spans: Spans) -> Rewards:
        fixed, step = dict(DEFAULT_REWARDS), operators.constant("int", 0)
        written = [setting for decl in self._all(tree.RewardsDecl) for setting in decl.settings]
        for key, (name, term) in self._settings(written).items():
            spans.clauses["", key] = term.span
            if key == "step":
                step = self._checker.amount(term, self._names) or step
            elif key in fixed:
                fixed[key] = self._checker.constant(term, self._names) or 0.0
            else:
                hint = did_you_mean(key, DEFAULT_REWARDS) or "choose from end, fail and step"
                self._report.error(Problem.UNKNOWN_NAME, name.span, f"unknown reward `{key}`", hint)
        return Rewards(fixed["end"], fixed["fail"], step.expr)
