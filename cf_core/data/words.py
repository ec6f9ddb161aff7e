"""What to call the users, the items and what they did: a shop has customers who buy products."""

import re
from collections.abc import Iterable
from typing import NamedTuple

SHOP = re.compile(r"cust|buyer|shopper|product|sku|stock|order|invoice|basket|purchas|quantity|qty")


class Words(NamedTuple):
    user: str
    item: str
    choose: str
    chose: str


def words_for(implicit: bool, columns: Iterable[str]) -> Words:
    if not implicit:
        return Words("user", "item", "like", "liked")
    if SHOP.search(" ".join(columns).lower()):
        return Words("customer", "product", "buy", "bought")
    return Words("user", "item", "choose", "chose")
