"""The one error type for what a user can mend."""

import re
from collections.abc import Iterable


def without_flags(text: str) -> str:
    """For the dashboard: without the pointers to command-line options."""
    return re.sub(r" \(--[^)]*\)", "", text)


class InputError(ValueError):
    """Says what was found, where, and what to do."""

    @property
    def plain(self) -> str:
        return without_flags(str(self))


class AmbiguousInputError(InputError):
    """An `InputError` that one answer settles. `answers` maps each label to reading options."""

    def __init__(self, question: str, hint: str, answers: dict[str, dict[str, str]]) -> None:
        super().__init__(f"{question} {hint}")
        self.question, self.hint = question, hint
        self.answers = answers

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.question, self.hint, self.answers)

    @property
    def plain(self) -> str:
        return self.question


def require_choice(what: str, value: object, choices: Iterable[str]) -> None:
    valid = list(choices)
    if value not in valid:
        raise InputError(f"Unknown {what} {value!r}. Choose from: {', '.join(valid)}.")
