"""Leaves out the findings that a comment or pyproject.toml silences."""

import os
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from gndsl_compiler import limits
from gndsl_compiler.diagnostics import Abandoned, Diagnostic, Report, Span, did_you_mean
from gndsl_compiler.lint.rules import BAD_SETTING, RULES
from gndsl_compiler.syntax.lines import tokenize

_COMMENT = re.compile(r"#\s*gndsl:\s*ignore\b\s*(?:\[(?P<rules>[^\]]*)\]|(?P<rest>[^#]*))")
_CODES = {name: rule.code for rule in RULES.values() for name in (rule.code, rule.label)}
_KEYS = ("ignore", "per-file-ignores")


class Silencer:
    """The settings for the spec `file`. `problems` holds what is wrong with them."""

    def __init__(self, file: str, sources: Mapping[str, str]) -> None:
        self.problems: list[Diagnostic] = []
        self._everywhere: set[str] = set()
        self._on_line: dict[tuple[str, int], set[str]] = {}
        if "\0" not in file:
            self._read_project(Path(os.path.realpath(file)))
        for path, text in sources.items():
            if "gndsl:" in text:
                self._read_comments(path, text)

    def kept(self, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
        return [one for one in diagnostics if not self._silences(one)]

    def _silences(self, found: Diagnostic) -> bool:
        lines = range(found.line, found.end_line + 1)
        return found.code in self._everywhere or any(
            found.code in self._on_line.get((found.file, line), ()) for line in lines
        )

    def _read_comments(self, file: str, text: str) -> None:
        try:
            tokens = tokenize(text, file, Report(limits.ERRORS))
        except Abandoned:
            return  # the front end has reported that the file is too long
        for kind, comment, span in tokens:
            if kind == "COMMENT" and (match := _COMMENT.search(comment)):
                codes = set(RULES)
                if match["rules"] is not None:
                    codes = self._codes(match["rules"].replace(",", " ").split(), span, text)
                elif match["rest"].strip():
                    codes = set()
                    self._problem(span, text, "write the rules in brackets, as in `ignore[GN101]`")
                self._on_line[file, span.line] = codes

    def _read_project(self, spec: Path) -> None:
        """Reads the nearest pyproject.toml that has a `tool.gndsl` table."""
        for folder in spec.parents:
            project = folder / "pyproject.toml"
            span = Span(str(project))
            try:
                text = project.read_text(encoding="utf-8-sig") if project.is_file() else ""
                if "gndsl" not in text:
                    continue
                import tomllib

                table: Any = tomllib.loads(text)
            except (OSError, ValueError) as error:
                self._problem(span, "", f"cannot read the linter's settings: {error}")
                return
            if isinstance(table := table.get("tool"), dict) and "gndsl" in table:
                settings = table["gndsl"]
                settings = settings.get("lint", {}) if isinstance(settings, dict) else None
                self._apply(settings, spec.relative_to(folder), span)
                return

    def _apply(self, settings: Any, spec: Path, span: Span) -> None:
        by_file = settings.get("per-file-ignores", {}) if isinstance(settings, dict) else None
        if not isinstance(by_file, dict):
            self._problem(span, "", "`tool.gndsl.lint` and its `per-file-ignores` must be tables")
            return
        for key in settings:
            if key not in _KEYS:
                hint = did_you_mean(key, _KEYS) or f"the settings are {' and '.join(_KEYS)}"
                self._problem(span, "", f"unknown setting `tool.gndsl.lint.{key}`", hint)
        for pattern, names in [("*", settings.get("ignore", [])), *by_file.items()]:
            if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
                self._problem(span, "", 'rules to ignore are a list, such as ["GN206"]')
                continue
            codes = self._codes(names, span, "")
            if fnmatchcase(spec.as_posix(), pattern) or fnmatchcase(spec.name, pattern):
                self._everywhere |= codes

    def _codes(self, names: list[str], span: Span, text: str) -> set[str]:
        for name in names:
            if name not in _CODES:
                self._problem(span, text, f"there is no rule `{name}`", did_you_mean(name, _CODES))
        return {_CODES[name] for name in names if name in _CODES}

    def _problem(self, span: Span, text: str, message: str, hint: str | None = None) -> None:
        self.problems.append(Diagnostic.at(span, text, BAD_SETTING.code, message, hint, "warning"))
