"""Reads and parses a spec and the files that it imports."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gndsl_compiler import limits
from gndsl_compiler.diagnostics import Problem, Report, Span
from gndsl_compiler.errors import GndslError
from gndsl_compiler.syntax import tree
from gndsl_compiler.syntax.lines import normalise
from gndsl_compiler.syntax.parser import parse

_TOO_LARGE = f"the file is larger than the limit of {limits.FILE_BYTES:,} bytes"


@dataclass(eq=False)
class Module:
    """A parsed file. Each import is its path's span and its module, or None if that failed."""

    file: str
    statements: list[tree.Statement]
    imports: list[tuple[Span, "Module | None"]] = field(default_factory=list)


class Files:
    """`overlay` gives the text of files by path, in place of what is on disk."""

    def __init__(self, report: Report, overlay: Mapping[str, str]) -> None:
        self._report = report
        self._overlay = {os.path.realpath(path): text for path, text in overlay.items()}
        self._loaded: dict[str, Module | None] = {}
        self._loading: dict[str, str] = {}

    def load(self, file: str, wanted_at: Span | None = None) -> Module | None:
        report, span = self._report, wanted_at or Span(file)
        if "\0" in file:
            report.error(Problem.FILE, span, "a path cannot hold a null character")
            return None
        key = os.path.realpath(file)
        if key in self._loading:
            route = [*self._loading.values(), file][list(self._loading).index(key) :]
            message = f"these files import one another: {' -> '.join(route)}"
            report.error(
                Problem.IMPORT_CYCLE, span, message, "move what they share to a third file"
            )
            return None
        if key not in self._loaded:
            if len(self._loading) > limits.NESTING:
                raise report.limit(span, f"imports nest past the limit of {limits.NESTING}")
            if len(self._loaded) > limits.IMPORTED_FILES:
                raise report.limit(span, f"imports pass the limit of {limits.IMPORTED_FILES} files")
            text = (
                self._overlay[key] if key in self._overlay else read_spec(file, report, wanted_at)
            )
            self._loading[key] = file
            self._loaded[key] = None if text is None else self._module(file, text)
            del self._loading[key]
        return self._loaded[key]

    def _module(self, file: str, text: str) -> Module:
        if len(text) > limits.FILE_BYTES:
            raise self._report.limit(Span(file), _TOO_LARGE)
        text = self._report.sources[file] = normalise(text)
        module = Module(file, parse(text, file, self._report))
        for statement in module.statements:
            if isinstance(statement, tree.ImportDecl):
                path, span = statement.path.text, statement.path.span
                if Path(path).anchor:
                    # A run folder's copy of the spec could not follow it.
                    hint = "write the path from this file's folder"
                    self._report.error(Problem.FILE, span, "an import cannot be absolute", hint)
                    module.imports.append((span, None))
                    continue
                module.imports.append((span, self.load(str(Path(file).parent / path), span)))
        return module


def read_spec(file: str, report: Report, wanted_at: Span | None = None) -> str | None:
    """The text of one file, or None once the reason is reported. `wanted_at` is its import."""
    path, span = Path(file), wanted_at or Span(file)
    try:
        # A spec must not be able to make us wait on a pipe or a device.
        if wanted_at and path.exists() and not path.is_file():
            raise OSError("it is not a plain file")
        with path.open("rb") as stream:
            data = stream.read(limits.FILE_BYTES + 1)
        if len(data) > limits.FILE_BYTES:
            raise report.limit(span, _TOO_LARGE)
        return data.decode("utf-8-sig")
    except OSError as error:
        report.error(Problem.FILE, span, f"cannot read {file}: {error.strerror or error}")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        place = Span(file, line, 1, line, 1)
        report.error(Problem.FILE, place, "the file is not UTF-8 text", "save it as UTF-8")
    return None


def find_specs(paths: Sequence[str]) -> list[str]:
    """Each file, and each `.gnet` file under each folder outside hidden ones, once."""
    found: list[str] = []
    for path in map(Path, paths):
        if path.is_dir():
            for folder, folders, files in os.walk(path):
                folders[:] = sorted(name for name in folders if not name.startswith("."))
                found += [str(Path(folder, n)) for n in sorted(files) if n.endswith(".gnet")]
        else:
            found.append(str(path))
    if not found:
        raise GndslError(f"there is no .gnet file under {', '.join(paths)}")
    return list(dict.fromkeys(found))
