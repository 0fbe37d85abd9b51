"""What stops a run, and what a run has to tell its user without stopping."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from unicodedata import normalize


class InputError(ValueError):
    """A problem with the user's files or settings. The message gives the cause and the way out."""


class SamplingError(InputError):
    """A sampler cannot draw its negatives here. In a comparison, the other entries go on."""


@dataclass
class Notes:
    """What was dropped and what was assumed, for the last lines, the summary and the report."""

    dropped: dict[str, int] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    def drop(self, what: str, count: float) -> None:
        if count:
            self.dropped[what] = self.dropped.get(what, 0) + int(count)

    def remark(self, text: str) -> None:
        if text not in self.remarks:
            self.remarks.append(text)

    def lines(self) -> list[str]:
        return [
            *(f"Dropped {what}: {count:,}" for what, count in self.dropped.items()),
            *(f"Note: {r}" for r in self.remarks),
        ]


def plain(name: object) -> str:
    """A name without its case, its stray spaces and its full-width letters."""
    return " ".join(normalize("NFKC", str(name)).split()).lower()


def unknown(name: str, choices: Iterable[str], what: str) -> str:
    """A message for a name that is not among the choices.

    >>> unknown("randon", ["random", "easy"], "sampler")
    "unknown sampler 'randon'. Did you mean 'random'? The choices are: random, easy"
    """
    names = {plain(choice): str(choice) for choice in choices}
    hint = "".join(f" Did you mean '{names[near]}'?" for near in get_close_matches(plain(name), names, 1))
    listed = ", ".join(list(names.values())[:40]) + (", ..." if len(names) > 40 else "")
    return f"unknown {what} '{name}'.{hint} " + (f"The choices are: {listed}" if names else "There are none")


def choose(name: str, choices: Iterable[str], what: str) -> str:
    """The choice that a name means, whatever its case and spaces."""
    choices = list(choices)
    matches = [choice for choice in choices if choice == name] or [c for c in choices if plain(c) == plain(name)]
    if not matches:
        raise InputError(unknown(name, choices, what))
    return matches[0]
