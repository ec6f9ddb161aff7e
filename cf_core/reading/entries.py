"""What a table holds, before any check: a user, an item and a value for each entry."""

from dataclasses import dataclass, field

import pandas as pd

from cf_core.data.account import Decision
from cf_core.data.arrays import Floats, Ints, Mask
from cf_core.reading.cells import Coded

CROWD = "many people under one name, such as Guest"


@dataclass(frozen=True, eq=False)
class Entries:
    """`rows` is each entry's row of the table (None: its own position).

    `times` are the readings of the time column that fit. `values_named` is what the values' name
    calls them: `rating` or `count`. `faults` mark entries that the table's form already rules out.
    `facts` hold a `title`, `genres` and `year` by item id, and a `user name` by user id.
    """

    users: Coded
    items: Coded
    values: Floats | None
    rows: Ints | None = None
    times: list[Floats] = field(default_factory=list)
    values_named: str | None = None
    faults: dict[str, Mask] = field(default_factory=dict)
    facts: dict[str, pd.Series] = field(default_factory=dict)
    decisions: tuple[Decision, ...] = ()
