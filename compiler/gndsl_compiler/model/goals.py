"""Expands goals, composites, templates and repetitions into the net's flat tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat

from gndsl_compiler import limits
from gndsl_compiler.diagnostics import Problem, Span, did_you_mean
from gndsl_compiler.model import operators
from gndsl_compiler.model.declarations import Block, declare_block, sort_clauses
from gndsl_compiler.model.expressions import Checker, destination
from gndsl_compiler.model.flow_rules import FlowRules
from gndsl_compiler.model.names import Names, Template, Value, head_span
from gndsl_compiler.model.net import Spans
from gndsl_compiler.model.prerequisites import Prerequisites
from gndsl_compiler.model.wiring import Piece, ScopeWiring, Wiring
from gndsl_compiler.plan import Expr, Goal, Scope, Way
from gndsl_compiler.syntax import tree
from gndsl_compiler.syntax.tree import GoalDecl, Term

_CLAUSES = {
    "a goal": ("when", "toward", "avoid", "keep", "reward", "step", "after"),
    "an event": ("when", "reward", "step", "after"),
    "a composite goal": ("avoid", "keep", "reward", "step", "after"),
    "a net": ("avoid", "keep"),
}
_NEVER = Expr("const", "bool", value=0.0)


@dataclass
class _Clauses:
    """A goal's clauses, gathered from a template and then from each use around it."""

    when: Value | None = None
    toward: Value | None = None
    avoid: Value | None = None
    keep: Value | None = None
    reward: float = 0.0
    bonus: Expr | None = None
    step: Expr | None = None
    after: Term | None = None


class Expander:
    def __init__(self, checker: Checker, agent: Expr | None, expanded: set[Span]) -> None:
        self._checker, self._report, self._agent = checker, checker.report, agent
        # The templates that have been used so far, and those being expanded now.
        self._expanded = expanded
        self._active: list[GoalDecl] = []
        self._depth = 0
        self._count = 0
        self.spans = Spans()
        self.wiring = Wiring(self._report, self.spans)
        self.predicates: dict[Expr, int] = {}
        self.goals: list[Goal] = []
        self.scopes: list[Scope] = []

    def net(self, name: tree.Token, clauses: list[tree.Clause], block: Block) -> None:
        found = self._clauses("", "a net", [(clauses, block.names)])
        self._scope(name.text, name.span, None, found, block)

    def try_template(self, template: Template) -> None:
        """Checks a template that nothing uses, on stand-ins for its arguments."""
        names, name = Names(template.names), template.decl.name
        for parameter in template.decl.parameters or []:
            value = self._checker.declared(parameter)
            binding = self._checker.bind(names, parameter.name, "parameter")
            if value and value.values:
                # Unlike a feature, one value can be compared with a wider enumeration.
                value = operators.enum_value(value.values[0], value.values)
            # A number may have to be a constant, and no stand-in suits every such place.
            binding.value = value if value and value.expr.type not in ("int", "float") else None
        self._active = [template.decl]
        self.node(template.decl, names, name.text, 0)
        self._active = []

    def node(self, decl: GoalDecl, names: Names, name: str, scope: int) -> Piece:
        """Adds one goal, event or composite, called `name`, to `scope`."""
        span, outer_active = decl.name.span, len(self._active)
        layers = [(decl.clauses, names)]
        event = decl.keyword.text == "event"
        try:
            while True:
                self._spend(decl)
                if decl.use is None:
                    break
                if (used := self._use(decl.use, names)) is None:
                    # A stand-in, so that the flows around it are still checked.
                    way = Way("goal", -len(self.wiring.ways))
                    lists = (value for word, value in layers[0][0] if word.text == "after")
                    return Piece([way], [self.wiring.place(scope, span)], after=next(lists, None))
                decl, names = used
                layers.append((decl.clauses, names))
                event |= decl.keyword.text == "event"
            if decl.body is None:
                return self._goal(decl, name, span, scope, event, layers)
            if event:
                self._report.error(Problem.DECLARATION, span, "an event cannot be a composite")
            block = declare_block(decl.body, Names(names), self._checker, top=False)
            self._checker.spend(len(decl.body), span)
            clauses = self._clauses(name, "a composite goal", layers, block.names)
            return self._scope(name, span, scope, clauses, block, decl.name.span)
        finally:
            del self._active[outer_active:]

    def _spend(self, decl: GoalDecl) -> None:
        self._count += decl.use is None
        self._checker.spend(1, decl.name.span)
        if self._count > limits.GOALS:
            message = f"the net expands past the limit of {limits.GOALS:,} goals"
            raise self._report.limit(decl.name.span, message)
        if max(self._depth, len(self._active)) > limits.NESTING:
            message = f"composites and templates nest past the limit of {limits.NESTING}"
            raise self._report.limit(decl.name.span, message)

    def _use(self, call: Term, names: Names) -> tuple[GoalDecl, Names] | None:
        """The template that `call` names, and its names with the arguments bound."""
        template, span = names.template(call.text), head_span(call)
        if template is None:
            if not names.is_broken(call.text) and not any(n.broken_import for n in names.chain()):
                hint = did_you_mean(call.text, [t for n in names.chain() for t in n.templates])
                hint = hint or f"declare `goal {call.text}(p: point) ...`, or import its file"
                self._report.error(
                    Problem.UNKNOWN_NAME, span, f"unknown template `{call.text}`", hint
                )
            return None
        decl, parameters = template.decl, template.decl.parameters or []
        template.symbol.uses.add(span)
        if any(decl is active for active in self._active):
            route = " -> ".join(one.name.text for one in [*self._active, decl])
            message = f"template `{call.text}` uses itself: {route}"
            self._report.error(Problem.TEMPLATE_CYCLE, span, message)
            return None
        if len(call.args) != len(parameters):
            wanted = f"{len(parameters)} argument{'s' * (len(parameters) != 1)}"
            hint = f"write `{call.text}({', '.join(one.name.text for one in parameters)})`"
            message = f"`{call.text}` takes {wanted}, not {len(call.args)}"
            self._report.error(Problem.TYPE, call.span, message, hint)
            return None
        inner = Names(template.names)
        for parameter, argument in zip(parameters, call.args, strict=True):
            binding = self._checker.bind(inner, parameter.name, "parameter")
            if declared := self._checker.declared(parameter):
                binding.symbol.type = declared.expr.type
                binding.value = self._checker.argument(argument, names, declared)
        self._expanded.add(decl.name.span)
        self._active.append(decl)
        return decl, inner

    def _clauses(
        self,
        owner: str,
        kind: str,
        layers: list[tuple[list[tree.Clause], Names]],
        body: Names | None = None,
    ) -> _Clauses:
        """A use's guards add to its template's, and its other clauses replace the template's."""
        found, checker = _Clauses(), self._checker
        for written, names in reversed(layers):
            for word, term in sort_clauses(written, kind, _CLAUSES[kind], self._report).items():
                self.spans.clauses[owner, word] = term.span
                # A composite's guards see the names around it, and failing those its own lets.
                if body and names is body.outer:
                    names = names.backed_by(body)
                if word == "after":
                    found.after = term
                elif word in ("reward", "step"):
                    amount = checker.amount(term, names)
                    paid = amount.expr if amount and amount.expr.value != 0 else None
                    if word == "step":
                        found.step = paid
                    elif paid and paid.value is not None:
                        found.reward, found.bonus = paid.value, None
                    else:
                        found.reward, found.bonus = 0.0, paid
                elif word == "toward":
                    found.toward = checker.checked(term, names, operators.point_or_set)
                elif value := checker.predicate(term, names):
                    if word != "when" and (earlier := getattr(found, word)):
                        value = operators.node(
                            "or" if word == "avoid" else "and", "bool", [earlier, value]
                        )
                    setattr(found, word, value)
        return found

    def _index(self, value: Value | None) -> int | None:
        return self._intern(value.expr) if value else None

    def _intern(self, expr: Expr) -> int:
        return self.predicates.setdefault(expr, len(self.predicates))

    def _goal(
        self,
        decl: GoalDecl,
        name: str,
        span: Span,
        scope: int,
        event: bool,
        layers: list[tuple[list[tree.Clause], Names]],
    ) -> Piece:
        found = self._clauses(name, "an event" if event else "a goal", layers)
        if (name, "when") not in self.spans.clauses:
            message = f"`{decl.name.text}` does not say when it is achieved"
            self._report.error(Problem.DECLARATION, decl.name.span, message, "add `when ...`")
        when = found.when.expr if found.when else _NEVER
        goal = Goal(
            name=name,
            event=event,
            when=self._intern(when),
            toward=destination(found.toward, when, self._agent),
            avoid=self._index(found.avoid),
            keep=self._index(found.keep),
            reward=found.reward,
            scope=scope,
            after=self.wiring.place(scope, span),
            bonus=found.bonus,
            step=found.step,
        )
        self.goals.append(goal)
        self.spans.goals.append(span)
        return Piece([Way("goal", len(self.goals) - 1)], [goal.after], after=found.after)

    def _scope(
        self,
        name: str,
        span: Span,
        parent: int | None,
        clauses: _Clauses,
        block: Block,
        declared: Span | None = None,
    ) -> Piece:
        index = len(self.scopes)
        start, after = self.wiring.place(index, span), self.wiring.place(parent or 0, span)
        avoid, keep = self._index(clauses.avoid), self._index(clauses.keep)
        paid = {"bonus": clauses.bonus, "step": clauses.step}
        self.scopes.append(Scope(name, parent, avoid, keep, clauses.reward, start, after, **paid))
        self.spans.scopes.append(span)
        for binding in block.names.values.values():
            self._checker.resolve(binding)
        rules = FlowRules(
            self._report,
            lambda term: block.use_goal(term, self._report),
            lambda term: self._checker.constant(term, block.names, whole=True),
        )
        lines = [line for line in block.flows if rules.check(line)]
        prefix = "" if parent is None else f"{name}."
        nodes: dict[str, Iterator[Piece]] = {}
        lists = Prerequisites(self.wiring, index, block, rules)
        self._depth += 1
        for own, (decl, _) in block.goals.items():
            if own in rules.copies:
                copies = [f"{prefix}{own}[{number + 1}]" for number in range(rules.copies[own])]
                pieces = [self.node(decl, block.names, one, index) for one in copies]
                nodes[own] = iter(pieces)
            else:
                pieces = [self.node(decl, block.names, prefix + own, index)]
                nodes[own] = repeat(pieces[0])
            lists.add(own, pieces)
        self._depth -= 1
        wiring = ScopeWiring(self.wiring, index, start, nodes, rules.counts)
        wiring.wire(lines)
        firsts = lists.wire(flows_end=wiring.ends)
        whole = len(lines) == len(block.flows) and not block.broken and lists.sound
        if whole and not self.wiring.ways[start] and not firsts:
            hint = f"add a flow such as `start -> {next(iter(block.goals), 'Goal')} -> end`"
            message = "no flow leaves `start` here"
            self._report.error(Problem.FLOW_RULE, declared or span, message, hint)
        way = self.wiring.way_into(Way("composite", index), [start, *firsts], span)
        return Piece([way], [after], max(wiring.depth, lists.depth) + 1, clauses.after)
