"""The reading options that give one row or column of a sheet another role."""

from cf_core.data.account import Sheet
from cf_core.reading import Options, titles
from cf_core.reading.plan import MATRICES, NONE


def column_options(sheet: Sheet, plan: Options, column: int, role: str) -> Options:
    """In a long table, the role that had this column takes the new role's, so that sides swap."""
    ignored = set(plan.get("ignore_columns", ())) - {NONE, str(column)}
    if plan.get("layout") not in (*MATRICES, "lists"):
        options = _exchanged(sheet, column, role, ("user", "item", "rating", "time"))
        options |= {side: None for side in ("user_column", "item_column") if options[side] == NONE}
        options["layout"] = plan.get("layout", "long")
    elif role == "user" or (role == "item" and plan["layout"] != "lists"):
        ignored |= {
            str(c)
            for c, its in sheet.columns.items()
            if its in ("user", "item") and c != column and plan["layout"] != "lists"
        }
        layout = "lists" if plan["layout"] == "lists" else f"{role}s-in-rows"
        options = {
            "user_column": None,
            "item_column": None,
            f"{role}_column": str(column),
            "layout": layout,
        }
    else:
        options = {
            f"{its}_column": NONE
            for c, its in sheet.columns.items()
            if c == column and str(c) == plan.get(f"{its}_column")
        }
        options |= {"layout": plan["layout"]} | (
            {f"{role}_column": str(column)} if role == "time" else {}
        )
    return options | {
        "ignore_columns": (NONE, *sorted(ignored), *[str(column)] * (role == "ignored"))
    }


def row_options(sheet: Sheet, plan: Options, row: int, role: str) -> Options:
    if role == "header":
        return {"header": row, "ignore_rows": None}
    cells = {str(row), *sheet.cells.loc[row]}
    others = [
        e
        for e in plan.get("ignore_rows", ())
        if e.rpartition("=")[2] not in (cells if not e.isdecimal() else {str(row)})
    ]
    options = {"ignore_rows": (NONE, *others, *[str(row)] * (role == "ignored"))}
    header = [number for number, its in sheet.rows.items() if its == "header"]
    return options | ({"header": "no"} if row <= max(header, default=0) else {})


def title_options(sheet: Sheet, axis: str, number: int, role: str) -> Options:
    if axis == "row":
        return {"items_header": number if role == "header" else "no"}
    options = _exchanged(sheet, number, role, ("item", "title", "genres", "year"))
    return {
        titles.OPTIONS[name]: None if (name, value) == ("item_column", NONE) else value
        for name, value in options.items()
    }


def _exchanged(sheet: Sheet, column: int, role: str, always: tuple[str, ...]) -> Options:
    """The columns of the roles that are `always` stated, and of the two that change."""

    def now(wanted: str) -> str:
        own = [str(c) for c, its in sheet.columns.items() if its == wanted and c != column]
        return "+".join(own) or NONE

    before = sheet.columns.get(column)
    options = {f"{each}_column": now(each) for each in always}
    if before:
        options[f"{before}_column"] = (
            now(role) if {before, role} == {"user", "item"} else now(before)
        )
    return options | ({} if role == "ignored" else {f"{role}_column": str(column)})
