"""Seeded random specs that are sound by construction, as the oracle's structure and as text."""

import copy
import itertools
import random

from tests.support.oracle import COMPARISONS, Goal, Spec, exits

NUMBER_VALUES = (None, 0, 1, 2, 3, 4)
POINTS, SETS = ("agent", "home"), ("coins", "pits")


def random_spec(seed, *, size=6, flags=4, arithmetic=False, after=False, amounts=False, sets=False):
    """A spec of about `size` goals. `arithmetic` adds an `int` feature, `steps` and `prev`.

    `after` adds prerequisites, which may leave the end out of reach. `amounts` adds `step` clauses
    and rewards that read features. `sets` adds two points and two sets.
    """
    generator = _Generator(random.Random(seed), flags, arithmetic, after, amounts, sets)
    return generator.spec(size)


def random_trace(spec, seed, length=12):
    rng = random.Random(seed)
    density = rng.choice([0.2, 0.4, 0.6])

    def point():
        return rng.randrange(5), rng.randrange(5)

    def members():
        return [point() for _ in range(rng.choice([0, 1, 1, 2, 3, 9, 14]))]

    return [
        {flag: rng.random() < density for flag in spec.flags}
        | {number: rng.choice(NUMBER_VALUES) for number in spec.numbers}
        | {name: point() if rng.random() < 0.9 else None for name in spec.points}
        | {name: members() if rng.random() < 0.9 else None for name in spec.sets}
        for _ in range(length)
    ]


def every_step(spec):
    """Every step that the generated predicates can tell apart."""
    values = [(False, True)] * len(spec.flags) + [NUMBER_VALUES] * len(spec.numbers)
    names = spec.flags + spec.numbers
    return [dict(zip(names, each, strict=True)) for each in itertools.product(*values)]


def mutant(spec, seed):
    """A copy with one small change, which may or may not change its behaviour."""
    rng, changed = random.Random(seed), copy.deepcopy(spec)
    generator = _Generator(rng, len(spec.flags), bool(spec.numbers))
    scopes = [changed.root]
    for scope in scopes:
        scopes += [goal for goal in scope.goals if goal.goals]
    scope = rng.choice(scopes)
    goal = rng.choice(scope.goals)
    change = rng.choice(["when", "avoid", "keep", "reward", "order"])
    if change == "order":
        rng.shuffle(scope.goals)
    elif change == "reward":
        goal.reward = goal.reward + 0.5 if isinstance(goal.reward, int | float) else 0
    elif goal.event or (change == "when" and goal.when):
        goal.when = (rng.choice(["and", "or"]), goal.when, generator.predicate())
    else:
        setattr(goal, "keep" if change == "keep" else "avoid", generator.predicate())
    return changed


class _Generator:
    def __init__(self, rng, flags, arithmetic, after=False, amounts=False, sets=False):
        self.rng = rng
        self.flags = list("abcdefgh"[:flags])
        self.arithmetic, self.after, self.amounts, self.sets = arithmetic, after, amounts, sets
        self.names = (f"G{n}" for n in itertools.count())
        self.guard_rate = rng.choice([0, 0.15, 0.35])

    def spec(self, size):
        rng = self.rng
        root = self.guarded(Goal("Random"), self.guard_rate / 3)
        self.fill(root, rng.randint(max(1, size // 2), size), continuing=rng.random() < 0.15)
        return Spec(
            root,
            self.flags,
            numbers=["n"] if self.arithmetic else [],
            end=rng.choice([1, 1, 0, 5]),
            fail=rng.choice([0, 0, -1]),
            step=rng.choice([0, 0, -0.125]),
            step_terms=[(-0.25, rng.choice(self.flags))] if rng.random() < 0.2 else [],
            points=list(POINTS) * self.sets,
            sets=list(SETS) * self.sets,
        )

    def predicate(self, depth=2):
        rng = self.rng
        roll = rng.random()
        if depth and roll < 0.3:
            return (rng.choice(["and", "or"]), self.predicate(depth - 1), self.predicate(depth - 1))
        if depth and roll < 0.4:
            return ("not", self.predicate(depth - 1))
        if self.sets and rng.random() < 0.5:
            return (
                self.about_sets() if roll > 0.5 or not depth else ("prev", self.about_sets(False))
            )
        if self.arithmetic and depth and roll < 0.48 and not self.sets:
            return ("prev", self.predicate(0))
        if self.arithmetic and roll > 0.7:
            name = rng.choice(["n", "n", "steps"])
            return ("compare", name, rng.choice(list(COMPARISONS)), rng.randint(1, 3))
        return ("flag", rng.choice(self.flags))

    def value(self, names, earlier=True):
        name = self.rng.choice(names)
        return ("earlier", name) if earlier and self.rng.random() < 0.1 else name

    def about_sets(self, earlier=True):
        rng = self.rng
        some, point = self.value(SETS, earlier), self.value(POINTS, earlier)
        other = self.value(SETS, earlier) if rng.random() < 0.1 else point
        comparison = rng.choice(list(COMPARISONS)), rng.randint(1, 3)
        one, two = rng.sample([some, point], 2)
        return rng.choice(
            [
                ("near", *rng.sample([some, other], 2), rng.choice([1, 1.5, 2])),
                ("at", one, rng.choice(["==", "!="]), two),
                ("compare", ("distance", some, other), *comparison),
                ("compare", ("count", some), *comparison),
                ("exists", some),
            ]
        )

    def amount(self):
        rng = self.rng
        values = [1, ("flag", rng.choice(self.flags))]
        values += ["n", "steps"] * self.arithmetic
        if self.sets:
            some = self.value(SETS)
            values += [("count", some), ("distance", self.value(POINTS), some)]
        weight, value = rng.choice([0.25, -0.5]), rng.choice(values)
        return weight if value == 1 else ("times", weight, value)

    def guarded(self, goal, rate):
        if self.rng.random() < rate:
            goal.avoid = ("and", self.predicate(1), self.predicate(0))
        if self.rng.random() < rate:
            goal.keep = ("or", self.predicate(1), ("not", self.predicate(0)))
        return goal

    def declare(self, scope, *, size=0, event=False):
        """Add an atomic goal to `scope`, or a composite of `size` goals. Returns its name."""
        goal = Goal(next(self.names), reward=self.rng.choice([0, 0, 0, 0.5, -0.25, 2]), event=event)
        self.guarded(goal, 0 if event else self.guard_rate)
        if self.amounts and self.rng.random() < 0.3:
            goal.reward = self.amount()
        if self.amounts and self.rng.random() < 0.4:
            goal.step = self.amount()
        if size:
            self.fill(goal, size)
        else:
            goal.when = self.predicate()
        scope.goals.insert(self.rng.randint(0, len(scope.goals)), goal)
        return goal.name

    def flow(self, scope, size):
        rng = self.rng
        roll = rng.random()
        if roll < 0.06 and size <= 3:
            return ("*", self.flow(scope, size), 2)
        if size == 1:
            return self.declare(scope, size=int(roll > 0.95))
        if roll < 0.25:
            return self.declare(scope, size=size)
        return (rng.choice(["->", "|", "&", "&"]), self.flows(scope, size, least=2))

    def flows(self, scope, size, least):
        cuts = self.rng.sample(range(1, size), self.rng.randint(least, min(size, 3)) - 1)
        bounds = itertools.pairwise([0, *sorted(cuts), size])
        return [self.flow(scope, high - low) for low, high in bounds]

    def fill(self, scope, size, *, continuing=False):
        shape = self.rng.choice(["flows", "lists", "either", "stops"]) if self.after else "flows"
        beside = self.rng.randint(1, max(1, size - 1)) if shape != "flows" else 0
        if shape == "lists":
            self.prerequisites(scope, size, ends=not continuing)
            return
        stop = self.fill_flows(scope, max(1, size - beside), continuing, shape == "stops")
        if beside:
            ends = not continuing and (shape == "stops" or self.rng.random() < 0.4)
            self.prerequisites(scope, beside, ends, stop)

    def prerequisites(self, scope, size, ends, stop=None):
        """Add goals with `after`, and `end after` if it `ends`. Some list names `stop`."""
        rng = self.rng
        repeated = {name for flow in scope.flows for name in _repeated(flow)}

        def some_names():
            names = [goal.name for goal in scope.goals]
            chosen = rng.sample(names, min(len(names), rng.choice([1, 1, 2, 3])))
            return [name + rng.choice(["", "[1]"]) * (name in repeated) for name in chosen]

        while size > 0:
            after = some_names() if scope.goals and rng.random() < 0.7 else ["start"]
            after, stop = ([stop], None) if stop else (after, None)
            inner = rng.randint(1, size) if rng.random() < 0.25 else 0
            name = self.declare(scope, size=inner, event=not inner and rng.random() < 0.1)
            next(goal for goal in scope.goals if goal.name == name).after = after
            size -= inner + 1
        scope.end_after = some_names() if ends else []

    def fill_flows(self, scope, size, continuing, stops):
        """If it `stops`, the main line ends in a goal with no arc out, whose name is returned."""
        rng = self.rng
        items = self.flows(scope, size, least=1)
        last = self.declare(scope) if continuing or stops else "end"
        if continuing and not stops:
            items.insert(rng.randint(0, len(items) - 1), last)
        extra = self.extra_lines(scope, items, continuing or stops)
        line = ["start"]
        for item in items:
            line.append(item)
            if _is_flat(item) and rng.random() < 0.4:
                scope.flows.append(("->", line))
                line = [item]
        scope.flows += [("->", [*line, last]), *(("->", line) for line in extra)]
        rng.shuffle(scope.flows)
        return last if stops else None

    def extra_lines(self, scope, items, continuing):
        """Setbacks, loops, short cuts and second synchronisations around the main line."""
        rng, lines = self.rng, []
        final = [] if continuing else exits(_hide_repeats(items[-1]))
        for chain in _chains(("->", items)):
            for position, name in enumerate(chain):
                if not isinstance(name, str) or name in final or rng.random() > 0.25:
                    continue
                others = chain[: position + 1] + chain[position + 2 :]
                target = rng.choice([other for other in others if isinstance(other, str)])
                roll = rng.random()
                if roll < 0.2 and chain is items and not continuing:
                    lines.append([name, self.declare(scope), "end"])
                elif roll < 0.45 and not continuing:
                    lines.append([name, target])
                else:
                    lines.append([name, self.declare(scope, event=roll < 0.8), target])
        for group, after in itertools.pairwise(items):
            joins = _is_flat(group) and group[0] == "&" and isinstance(after, str)
            if joins and rng.random() < 0.5:
                detour = self.declare(scope)
                lines += [[group[1][0], detour], [("&", [detour, *group[1][1:]]), after]]
        return lines


def _is_flat(flow):
    if isinstance(flow, str):
        return True
    return flow[0] in "|&" and all(isinstance(item, str) for item in flow[1])


def _repeated(flow, inside=False):
    if isinstance(flow, str):
        return [flow] * inside
    if flow[0] == "*":
        return _repeated(flow[1], inside=True)
    return [name for item in flow[1] for name in _repeated(item, inside)]


def _hide_repeats(flow):
    if isinstance(flow, str):
        return flow
    return "*" if flow[0] == "*" else (flow[0], [_hide_repeats(item) for item in flow[1]])


def _chains(flow):
    """The lists of items that one path runs through in order, outside every repetition."""
    if isinstance(flow, str) or flow[0] == "*":
        return
    if flow[0] == "->":
        yield flow[1]
    for item in flow[1]:
        if isinstance(item, str) and flow[0] != "->":
            yield [item]
        yield from _chains(item)


def to_text(spec, *, prefix=""):
    """The .gnet text of a spec. `prefix` goes before the name of every goal."""
    step = " + ".join([str(spec.step), *(f"{w} * {flag}" for w, flag in spec.step_terms)])
    lines = [
        f"net {spec.root.name}{_clauses(spec.root)}",
        "space {",
        *(f"  {flag}: bool" for flag in spec.flags),
        *(f"  {number}: int" for number in spec.numbers),
        *(f"  {name}: point" for name in spec.points),
        *(f"  {name}: point[14]" for name in spec.sets),
        "}",
        f"rewards {{ end = {spec.end}, fail = {spec.fail}, step = {step} }}",
        *_body(spec.root, prefix),
    ]
    return "\n".join(lines) + "\n"


def _body(scope, prefix):
    for goal in scope.goals:
        head = f"{'event' if goal.event else 'goal'} {prefix}{goal.name}{_clauses(goal)}"
        head += _after_text(goal.after, prefix)
        if goal.when:
            yield head
        else:
            yield head + " {"
            yield from (f"  {line}" for line in _body(goal, prefix))
            yield "}"
    yield from (_flow_text(flow, prefix) for flow in scope.flows)
    if scope.end_after:
        yield f"end{_after_text(scope.end_after, prefix)}"


def _after_text(names, prefix):
    return f" after {', '.join(_flow_text(name, prefix) for name in names)}" if names else ""


def _clauses(goal):
    clauses = ((word, getattr(goal, word)) for word in ("when", "avoid", "keep", "reward", "step"))
    return "".join(f" {word} {_expression_text(e)}" for word, e in clauses if e)


def _expression_text(expression):
    if not isinstance(expression, tuple):
        return str(expression)
    kind, *parts = expression
    words = [_expression_text(part) for part in parts]
    if kind in ("flag", "compare", "at"):
        return " ".join(words)
    if kind in ("and", "or", "times"):
        return "(" + f" {'*' if kind == 'times' else kind} ".join(words) + ")"
    return f"{'prev' if kind == 'earlier' else kind}({', '.join(words)})"


def _flow_text(flow, prefix, around=None):
    if isinstance(flow, str):
        return flow if flow in ("start", "end") else prefix + flow
    kind = flow[0]
    if kind == "*":
        text = f"{_flow_text(flow[1], prefix, kind)} * {flow[2]}"
    else:
        text = f" {kind} ".join(_flow_text(item, prefix, kind) for item in flow[1])
    return text if around is None or (around == "->" and kind != "->") else f"({text})"
