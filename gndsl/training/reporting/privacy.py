"""Keeps the values of an environment's arguments off a page that is made for sharing.

Any of them may be a secret, whatever its name. So the page shows only what is known to be
harmless, rather than hiding what looks harmful.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

HIDDEN = "[hidden]"

_SHORT_NUMBER = re.compile(r"-?(\d{1,3}|\d0{3,6}|\d{1,2}\.\d|\d\.\d\d|0\.0*\d{1,3})")
_SECRET_NAME = re.compile(r"auth|code|cred|cv[cv]|key$|otp|pass|pin$|pwd|secret|token", re.I)
# A word of prose, an exception's name or a count, with its punctuation. No encoding looks so.
_PLAIN = re.compile(
    r"[(`'\"]*([A-Z]?[a-z]+(?:'[a-z]+)?|[A-Z]|[A-Za-z]*(?:Error|Exception)|\d{1,3}(?:,\d{3})*)"
    r"[)`'\".,:;!?]*"
)


class Privacy:
    """`shown` names the arguments that the user has asked to show. `public` are a spec's names."""

    def __init__(self, shown: Collection[str], public: Collection[str] = ()) -> None:
        self._shown, self._public = shown, public
        self._hidden: dict[str, list[Any]] = defaultdict(list)

    def learn(self, arguments: Mapping[str, Any]) -> None:
        """Call it for every set of arguments before using the other methods."""
        for name, value in arguments.items():
            if not self._harmless(name, value) and repr(value) not in map(repr, self._hidden[name]):
                self._hidden[name].append(value)

    def _harmless(self, name: str, value: Any) -> bool:
        if name in self._shown or value is None or isinstance(value, bool):
            return True
        short = isinstance(value, int | float) and _SHORT_NUMBER.fullmatch(str(value))
        return bool(short and not _SECRET_NAME.search(name))

    def arguments(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Hidden values that differ are numbered, so that their tasks can be told apart."""
        shown = dict(arguments)
        for name, value in arguments.items():
            if not self._harmless(name, value):
                seen = list(map(repr, self._hidden[name]))
                number = seen.index(repr(value)) + 1
                shown[name] = HIDDEN if len(seen) == 1 else f"[hidden value {number}]"
        return shown

    def path(self, path: str) -> str:
        """A folder is often named after its arguments."""
        for text in sorted(self._texts(), key=len, reverse=True):
            edge = "" if len(text) > 5 else r"(?<![^\W_])"
            end = edge and r"(?![^\W_])"
            path = re.sub(f"{edge}{re.escape(text)}{end}", "\0", path) if text else path
        return path.replace("\0", HIDDEN)

    def message(self, text: str) -> str:
        """An environment's own words may quote a value whole, in part, or encoded.

        So once any value is hidden, only plain words are kept, and of those none from a value.
        """
        if not self._hidden:
            return text
        values = [value.casefold() for value in self._texts()]
        pieces = {piece for value in values for piece in re.findall(r"[^\W_]+", value)}

        def screen(token: re.Match[str]) -> str:
            if token[0].strip('`"()') in self._public:
                return token[0]
            plain = _PLAIN.fullmatch(token[0])
            word = plain[1].casefold().replace(",", "") if plain else ""
            quoted = (
                word in pieces
                or (len(word) > 3 and any(word in value for value in values))
                or any(len(piece) > 5 and piece in word for piece in pieces)
            )
            return token[0] if word and not quoted else HIDDEN

        mark = re.escape(HIDDEN)
        return re.sub(rf"{mark}(\s+{mark})+", HIDDEN, re.sub(r"\S+", screen, text))

    def _texts(self) -> list[str]:
        return list(_leaves(self._hidden.values()))


def _leaves(values: Iterable[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, Mapping):
            yield from _leaves([*value, *value.values()])
        elif isinstance(value, list | tuple):
            yield from _leaves(value)
        else:
            yield str(value)
