"""Sorts the statements of a file or a composite, and declares their names."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gndsl_compiler.diagnostics import Problem, Report, Span, did_you_mean
from gndsl_compiler.model.expressions import Checker
from gndsl_compiler.model.names import Kind, Names, Symbol, Template
from gndsl_compiler.syntax import tree
from gndsl_compiler.syntax.tree import GoalDecl, Term

# What makes one clause of two.
_JOINERS = {"avoid": "or", "keep": "and", "after": ",", "step": "+"}


@dataclass
class Block:
    names: Names
    goals: dict[str, tuple[GoalDecl, Symbol]] = field(default_factory=dict)
    candidates: list[GoalDecl] = field(default_factory=list)
    flows: list[Term] = field(default_factory=list)
    # The list of `end after`.
    end: Term | None = None
    # Whether a statement here had a syntax error, so that what seems missing may not be.
    broken: bool = False

    def use_goal(self, term: Term, report: Report) -> bool:
        """Records a use of a goal, or reports that this block has no such goal."""
        name = term.text
        if name in self.goals:
            self.goals[name][1].uses.add(term.span)
            return True
        if self.names.is_broken(name):
            return False
        message, hint = f"unknown goal `{name}`", did_you_mean(name, [*self.goals, "start", "end"])
        if self.names.template(name):
            message = f"`{name}` is a template, not a goal"
            hint = f"declare a goal from it, as in `goal First = {name}(...)`"
        elif any(name == candidate.name.text for candidate in self.candidates):
            message, hint = f"`{name}` is a candidate, not a goal", "declare it with `goal`"
        hint = hint or f"declare it beside this line, as in `goal {name} when ...`"
        report.error(Problem.UNKNOWN_NAME, term.span, message, hint)
        return False


def declare_block(
    statements: Sequence[tree.Statement], names: Names, checker: Checker, top: bool
) -> Block:
    """Declares lets, goals and templates in `names`. A file's other statements are passed over."""
    block, report = Block(names), checker.report
    taken: dict[str, Span] = {}
    for statement in statements:
        if isinstance(statement, tree.Broken):
            block.broken = True
            names.broken.update(statement.names)
            names.broken_import |= statement.keyword.text.lower() == "import"
        elif isinstance(statement, tree.LetDecl):
            checker.bind(names, statement.name, "let", statement.doc).term = statement.value
        elif isinstance(statement, tree.FlowDecl):
            block.flows.append(statement.flow)
        elif isinstance(statement, tree.EndDecl):
            if block.end:
                message = f"`end after` is already given on line {block.end.span.line}"
                hint = "list all that `end` needs in one line, as in `end after A, B`"
                report.error(Problem.DUPLICATE_NAME, statement.keyword.span, message, hint)
            block.end = block.end or statement.after
        elif isinstance(statement, GoalDecl) and (top or statement.keyword.text != "candidate"):
            name = statement.name
            if taken.setdefault(name.text, name.span) != name.span:
                checker.symbols.duplicate(name.text, name.span, taken[name.text])
            elif _well_formed(statement, report):
                _declare_goal(statement, block, checker)
            else:
                names.broken.add(name.text)
        elif not top:
            message = f"`{statement.keyword.text}` cannot stand inside a composite goal"
            hint = "move it to the top level of the file"
            report.error(Problem.DECLARATION, statement.keyword.span, message, hint)
            if isinstance(statement, tree.SpaceDecl):
                names.broken.update(feature.name.text for feature in statement.features)
    return block


def _declare_goal(decl: GoalDecl, block: Block, checker: Checker) -> None:
    kind: Kind = "event" if decl.keyword.text == "event" else "goal"
    if decl.keyword.text == "candidate":
        kind = "candidate"
    elif decl.parameters is not None:
        kind = "template"
    elif decl.body is not None:
        kind = "composite"
    symbol = checker.symbols.declare(decl.name, kind, decl.doc)
    if kind == "candidate":
        block.candidates.append(decl)
    elif kind == "template":
        block.names.templates[symbol.name] = Template(decl, block.names, symbol)
    else:
        block.goals[symbol.name] = decl, symbol


def _well_formed(decl: GoalDecl, report: Report) -> bool:
    is_candidate = decl.keyword.text == "candidate"
    if decl.name.text in ("start", "end"):
        message = f"`{decl.name.text}` has its own meaning in flows, so it cannot name a goal"
    elif is_candidate and (decl.use or decl.parameters is not None or decl.body is not None):
        message = "a candidate has only ranges and clauses, as in `candidate C[x in 1..5] when ...`"
    elif decl.ranges and not is_candidate:
        message = "only a candidate can be a family; for goals, use a template"
    elif decl.use and decl.body is not None:
        message = "a use of a template takes no block"
    else:
        return True
    report.error(Problem.DECLARATION, decl.name.span, message)
    return False


def sort_clauses(
    clauses: Sequence[tree.Clause], kind: str, allowed: Sequence[str], report: Report
) -> dict[str, Term]:
    """The clauses by their word, less those that `kind` of declaration cannot have."""
    found: dict[str, Term] = {}
    for word, value in clauses:
        if word.text not in allowed:
            hint = f"it takes {', '.join(f'`{one}`' for one in allowed)}"
            report.error(Problem.DECLARATION, word.span, f"{kind} has no `{word.text}`", hint)
        elif word.text in found:
            joiner = _JOINERS.get(word.text)
            hint = f"join them with `{joiner}`" if joiner else "keep one"
            report.error(Problem.DECLARATION, word.span, f"`{word.text}` is given twice", hint)
        else:
            found[word.text] = value
    return found
