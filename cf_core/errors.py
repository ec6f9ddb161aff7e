"""The one error type for what a user can mend."""

import re
from collections.abc import Iterable
from typing import Any

FLAGS = re.compile(r" \(--[^)]*\)")  # Pointers to command-line options, in a message.


class InputError(ValueError):
    """Says what was found, where, and what to do."""

    @property
    def plain(self) -> str:
        """Without the pointers to command-line options."""
        return FLAGS.sub("", str(self))


class AmbiguousInputError(InputError):
    """An `InputError` that one answer settles. `answers` maps each label to reading options."""

    def __init__(self, question: str, answers: dict[str, dict[str, Any]]) -> None:
        super().__init__(question, answers)
        self.question, self.answers = question, answers

    def __str__(self) -> str:
        lines = (f"  {_flags(options)}  {label}" for label, options in self.answers.items())
        return "\n".join([f"{self.question} Answer with one of:", *lines])

    @property
    def plain(self) -> str:
        return FLAGS.sub("", self.question)


def require_choice(what: str, value: object, choices: Iterable[str]) -> None:
    valid = list(choices)
    if value not in valid:
        raise InputError(f"Unknown {what} {value!r}. Choose from: {', '.join(valid)}.")


def _flags(options: dict[str, Any]) -> str:
    words = []
    for name, value in options.items():
        values = [f"{end:.10g}" for end in value] if isinstance(value, tuple) else [str(value)]
        words += [f"--{name.replace('_', '-')}", *(f'"{v}"' if " " in v else v for v in values)]
    return " ".join(words)
