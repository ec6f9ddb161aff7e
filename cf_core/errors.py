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
        flags = {label: " ".join(as_flags(options, '"')) for label, options in self.answers.items()}
        lines = (f"  {words}  {label}" for label, words in flags.items())
        ending = "Or name the columns yourself: --user-column, --item-column, --rating-column."
        return "\n".join([f"{self.question} Answer with one of:", *lines, ending])

    @property
    def plain(self) -> str:
        return FLAGS.sub("", self.question)


def require_choice(what: str, value: object, choices: Iterable[str]) -> None:
    valid = list(choices)
    if value not in valid:
        raise InputError(f"Unknown {what} {value!r}. Choose from: {', '.join(valid)}.")


def as_flags(options: dict[str, Any], quote: str = "") -> list[str]:
    """The words of a command line. Values with spaces get the `quote`."""
    words = []
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if name.startswith("ignore"):
            numbers = all(entry.isdecimal() or entry == "none" for entry in value)
            words += [
                word
                for entry in ([",".join(value)] if numbers else value)
                for word in (flag, entry)
            ]
        elif value is not False:
            values = [] if value is True else value if isinstance(value, tuple | list) else [value]
            words += [flag, *(f"{v:.10g}" if isinstance(v, float) else str(v) for v in values)]
    return [f"{quote}{word}{quote}" if " " in word else word for word in words]
