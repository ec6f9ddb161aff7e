"""What a table holds, before any check: a user, an item and a value for each entry."""

from dataclasses import dataclass, field

import pandas as pd

from cf_core.data.arrays import Floats, Ints, Mask


@dataclass(eq=False)
class Entries:
    """`rows` is each entry's row of the table (None: its own position). `times` are the readings
    of the time column that fit. `faults` mark entries that the table's form already rules out.
    """

    users: tuple[Ints, pd.Index]
    items: tuple[Ints, pd.Index]
    values: Floats | None
    rows: Ints | None = None
    times: list[Floats] = field(default_factory=list)
    counts: bool = False
    full_matrix: bool = False
    catalog: pd.DataFrame | None = None
    faults: dict[str, Mask] = field(default_factory=dict)
