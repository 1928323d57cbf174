"""Resolves the names in expressions, checks their types, and inlines each `let`.

A method gives None for an expression with an error, and whatever uses that says nothing more.
"""

import math
from collections.abc import Callable, Iterator
from typing import get_args

from gndsl_compiler import limits
from gndsl_compiler.diagnostics import Problem, Report, Span, did_you_mean
from gndsl_compiler.model import operators
from gndsl_compiler.model.names import Binding, Kind, Names, Symbols, Value, head_span
from gndsl_compiler.model.operators import FUNCTIONS, RESERVED_NAMES, IllTyped, Operand
from gndsl_compiler.plan import POINTS, SETS, STEPS, Expr, Type
from gndsl_compiler.syntax import tree
from gndsl_compiler.syntax.advice import ABSENCE_HINT, ABSENCE_WORDS, COMMENT_HINT, SET_TYPE_HINT
from gndsl_compiler.syntax.tree import Term

TYPES: dict[str, Type] = {kind: kind for kind in get_args(Type) if kind != "enum"}
_TYPE_HABITS = {"boolean": "bool", "integer": "int", "number": "float", "double": "float"}
_TYPE_HABITS |= dict.fromkeys(("points", "set", "list"), "point[]")
_FUNCTION_HABITS = {
    **dict.fromkeys(("len", "length", "size"), "write `count(s)` for the size of a set"),
    **dict.fromkeys(("nearest", "closest"), "a set by itself stands for its nearest member"),
}


class Checker:
    def __init__(self, report: Report, symbols: Symbols) -> None:
        self.report, self.symbols = report, symbols
        # For each enumeration value, an enumeration that has it.
        self._enums: dict[str, tuple[str, ...]] = {}
        self._terms = 0

    def bind(self, names: Names, name: tree.Token, kind: Kind, doc: str = "") -> Binding:
        """Declares a feature, parameter or `let`. The caller gives it a value or a term."""
        binding = Binding(self.symbols.declare(name, kind, doc), names)
        if name.text in RESERVED_NAMES:
            message = f"`{name.text}` is a reserved word"
            self.report.error(Problem.DECLARATION, name.span, message, "choose another name")
        if name.text in names.values:
            self.symbols.duplicate(name.text, name.span, names.values[name.text].symbol.span)
        else:
            names.values[name.text] = binding
        return binding

    def declared(self, typed: tree.Typed) -> Value | None:
        """A stand-in of the declared type: for a feature, the feature itself."""
        name = typed.name.text
        if typed.type is None:
            seen: dict[str, Span] = {}
            for value in typed.values:
                if seen.setdefault(value.text, value.span) != value.span:
                    self.symbols.duplicate(value.text, value.span, seen[value.text])
            values = tuple(seen)
            self._enums |= dict.fromkeys(values, values)
            return Value(Expr("feature", "enum", name=name), values)
        word = typed.type.text + "[]" * (typed.size is not None)
        if word in TYPES:
            return Value(Expr("feature", TYPES[word], name=name))
        hint = SET_TYPE_HINT if typed.size else did_you_mean(word, TYPES)
        if word in _TYPE_HABITS:
            hint = f"did you mean `{_TYPE_HABITS[word]}`?"
        hint = hint or f"the types are {', '.join(TYPES)} and enumerations such as `(red, green)`"
        self.report.error(Problem.UNKNOWN_NAME, typed.type.span, f"unknown type `{word}`", hint)
        return None

    def most_members(self, size: tree.Token | None) -> int:
        """The bound that a set declares, as in `point[20]`, or else the language's own."""
        if size is None:
            return 0
        most = float(size.text or limits.SET_MEMBERS)
        if not (1 <= most <= limits.SET_MEMBERS and most.is_integer()):
            message = (
                f"a set's size is a whole number, from 1 to the limit of {limits.SET_MEMBERS:,}"
            )
            self.report.error(Problem.LIMIT, size.span, message, "or leave the brackets empty")
            return limits.SET_MEMBERS
        return int(most)

    def amount(self, term: Term, names: Names) -> Value | None:
        """What a `step` or `reward` pays."""
        return self.checked(term, names, lambda operand: operators.number(operand, True), True)

    def predicate(self, term: Term, names: Names) -> Value | None:
        return self.checked(term, names, operators.boolean)

    def constant(self, term: Term, names: Names, whole: bool = False) -> float | None:
        def require(operand: Operand) -> Value:
            value = operators.number(operand, False)
            if value.expr.value is None or (whole and not value.expr.value.is_integer()):
                raise IllTyped(term.span, f"expected a constant {'whole ' * whole}number")
            return value

        value = self.checked(term, names, require)
        return value.expr.value if value else None

    def argument(self, term: Term, names: Names, wanted: Value) -> Value | None:
        def convert(operand: Operand) -> Value:
            return operators.convert(operand, wanted.expr.type, wanted.values)

        return self.checked(term, names, convert, enum=wanted.values)

    def checked(
        self,
        term: Term,
        names: Names,
        require: Callable[[Operand], Value],
        counting: bool = False,
        enum: tuple[str, ...] = (),
    ) -> Value | None:
        """A whole expression, which `require` then accepts, converts or refuses."""
        value = self._value(term, names, counting, enum)
        if value is None:
            return None
        self.spend(value.size, term.span)
        try:
            return require(Operand(value, term.span))
        except IllTyped as error:
            self.report.error(Problem.TYPE, *error.args)
            return None

    def spend(self, terms: int, span: Span) -> None:
        self._terms += terms
        if self._terms > limits.TOTAL_TERMS:
            message = f"the spec expands past the limit of {limits.TOTAL_TERMS:,} terms"
            raise self.report.limit(span, message)

    def resolve(self, binding: Binding) -> Value | None:
        """Checks a `let` after those that it reads, on a stack, as a chain of them may be long."""
        stack = {binding: self._waiting(binding)} if binding.term else {}
        while stack:
            current = next(reversed(stack))
            needed = next(stack[current], None)
            if needed is None:
                del stack[current]
                term, current.term = current.term, None
                if term:
                    current.value = self._value(term, current.names, counting=True)
                    current.symbol.type = current.value.expr.type if current.value else ""
            elif needed in stack:
                cycle = [one.symbol.name for one in stack]
                route = " -> ".join([*cycle[list(stack).index(needed) :][:10], needed.symbol.name])
                message = f"`{needed.symbol.name}` is defined in terms of itself: {route}"
                self.report.error(Problem.LET_CYCLE, needed.symbol.span, message)
                needed.term = None
            else:
                stack[needed] = self._waiting(needed)
        return binding.value

    def _waiting(self, binding: Binding) -> Iterator[Binding]:
        """The unchecked lets that this one reads."""
        terms = [binding.term] if binding.term else []
        while terms:
            term = terms.pop()
            terms += term.args
            if term.kind == "name" and (other := binding.names.value(term.text)) and other.term:
                yield other

    def _value(
        self, term: Term, names: Names, counting: bool, enum: tuple[str, ...] = ()
    ) -> Value | None:
        try:
            if term.kind == "name":
                return self._name(term, names, counting, enum)
            operands = self._operands(term, names, counting)
            if operands is None:
                return None
            value = _operation(term, operands, counting)
            if not math.isfinite(value.expr.value or 0):
                raise IllTyped(term.span, "this number is too large")
        except IllTyped as error:
            self.report.error(Problem.TYPE, *error.args)
            return None
        self.spend(len(value.expr.args) // 16, term.span)  # the cost of splicing long chains
        if value.size > limits.EXPRESSION_TERMS:
            message = f"this expands past the limit of {limits.EXPRESSION_TERMS:,} terms"
            raise self.report.limit(term.span, message)
        if value.depth > limits.NESTING:
            message = f"with each `let` inlined, this nests past the limit of {limits.NESTING}"
            raise self.report.limit(term.span, message)
        return value

    def _operands(self, term: Term, names: Names, counting: bool) -> list[Operand] | None:
        args = term.args
        if term.kind == "binary" and term.text in ("==", "!="):
            # A bare word beside an enumeration is one of its values, so that side goes first.
            swap = args[0].kind == "name" and args[0].text in self._enums
            swap &= args[1].kind != "name" or names.value(args[1].text) is not None
            first = self._value(args[swap], names, counting)
            other = args[not swap]
            if first is None and other.kind == "name" and not names.value(other.text):
                return None
            second = self._value(other, names, counting, first.values if first else ())
            values = [second, first] if swap else [first, second]
        else:
            values = [self._value(arg, names, counting) for arg in args]
        if term.kind == "call" and term.text not in FUNCTIONS:
            hint = _FUNCTION_HABITS.get(term.text) or did_you_mean(term.text, [*FUNCTIONS, "not"])
            message = f"unknown function `{term.text}`"
            self.report.error(Problem.UNKNOWN_NAME, head_span(term), message, hint)
            return None
        found = [Operand(value, arg.span) for value, arg in zip(values, args, strict=True) if value]
        return found if len(found) == len(args) else None

    def _name(
        self, term: Term, names: Names, counting: bool, enum: tuple[str, ...]
    ) -> Value | None:
        name = term.text
        binding = names.value(name)
        value = self.resolve(binding) if binding else None
        if name in enum and not (value and value.values):
            return operators.enum_value(name, enum)
        if binding:
            binding.symbol.uses.add(term.span)
            if value and value.counts and not counting:
                message = f"`{name}` counts a bool as a number, which only a reward may"
                raise IllTyped(term.span, message)
            return value
        if name == "steps":
            return Value(STEPS)
        if name in self._enums and not enum:
            return operators.enum_value(name, self._enums[name])
        if not names.is_broken(name) and not any(one.open_ended for one in names.chain()):
            known = [*(known for one in names.chain() for known in one.values)]
            known += enum or self._enums
            hint = did_you_mean(name, [*known, "steps", "true", "false"])
            fallback = f"choose from {', '.join(enum)}" if enum else "declare it in `space`"
            if name.lower() in ABSENCE_WORDS and not enum:
                hint = ABSENCE_HINT
            elif self._text_before(term.span).endswith("//"):
                fallback += f"; `//` divides, and {COMMENT_HINT}"
            message = f"unknown name `{name}`"
            self.report.error(Problem.UNKNOWN_NAME, term.span, message, hint or fallback)
        return None

    def _text_before(self, span: Span) -> str:
        line = self.report.sources[span.file].split("\n", span.line)[span.line - 1]
        return line[: span.column - 1].rstrip()


def _operation(term: Term, operands: list[Operand], counting: bool) -> Value:
    match term.kind:
        case "number":
            return operators.constant("int" if term.text.isdigit() else "float", float(term.text))
        case "boolean":
            return operators.constant("bool", term.text == "true")
        case "and" | "or" | "not" as word:
            return operators.node(word, "bool", [operators.boolean(one) for one in operands])
        case "sum" | "neg":
            return operators.arithmetic("add" if term.kind == "sum" else "neg", operands, counting)
        case "binary":
            return operators.binary(term.text, operands[0], operands[1], counting)
        case "member":
            return operators.member(operands[0], term.text, term.span)
        case "call":
            return operators.call(term.text, operands, term.span, counting)
        case "tuple" if not operands or any(one.type in POINTS for one in operands):
            hint = "declare a feature of type `point[]`; to ask if it is empty, use `count`"
            raise IllTyped(term.span, "an expression cannot list the members of a set", hint)
        case "tuple" if len(operands) in (2, 3):
            parts = [operators.number(operand, counting) for operand in operands]
            return operators.node("point", "point" if len(parts) == 2 else "point3", parts)
        case "tuple":
            raise IllTyped(term.span, "a point has two or three numbers")
    hint = "write a name or an enumeration's value without quotes"
    raise IllTyped(term.span, "an expression cannot hold text", hint)


def destination(toward: Value | None, when: Expr, agent: Expr | None) -> Expr | None:
    """The point that a goal lies toward, whether it says so or not. Of a set, the nearest."""
    place = toward.expr if toward else _implied(when, agent)
    if place and place.type in SETS:
        return Expr("nearest", SETS[place.type], (place, agent) if agent else (place,))
    return place


def infer_toward(when: Expr, agent: Expr | None) -> Expr | None:
    return destination(None, when, agent)


def _implied(when: Expr, agent: Expr | None) -> Expr | None:
    """Where `agent == p` or `near(agent, p, r)`, alone or in an `and`, sends the agent."""
    for part in when.args if when.op == "and" else (when,):
        if part.op in ("lt", "le") and part.args[0].op == "distance":
            pair = part.args[0].args
        elif part.op == "eq" and part.args[0].type in (*POINTS, *SETS):
            pair = part.args
        else:
            continue
        if agent in pair:
            return pair[1] if pair[0] == agent else pair[0]
    return None
