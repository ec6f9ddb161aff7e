"""What the text of a cell says: a number, a rating or a time, and in a heading, a role."""

import re
import unicodedata
import warnings
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from cf_core.data import Floats, Side
from cf_core.data.times import in_seconds, since_1970

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
# Thousands, as in 14,205 or 1 200 000.
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,' ])\d{3}(\1\d{3})*")
# What people and programs write for a gap. An x is one among ratings, but a tick among blanks.
NOT_RATED = {"", "-", "–", "—", "?", ".", "na", "n/a", "#n/a", "nan", "null", "none", "x"}
NOT_RATED |= {"not seen", "not rated", "unrated", "haven't seen", "haven't seen it"}
TICKS = {"x", "×", "y", "*", "•", "✓", "✔", "✔\ufe0f", "☑", "✅"}
YES_OR_NO = dict.fromkeys(("true", "yes", "like", "liked"), 1.0)
YES_OR_NO |= dict.fromkeys(("false", "no", "dislike", "disliked"), 0.0)
# The end of "4/5" or "4 stars". Other fractions may be dates.
OUT_OF = re.compile(r"(?<=\d)(?: ?(?:/|out of) ?(5|10|20|100))?(?: ?stars?)?$", re.IGNORECASE)
LABELED = re.compile(r"(-?\d{1,2}) ?[-–=:(] ?[^\W\d][^\d]*")  # As in "5 - Excellent"
FRACTIONS = {"½": 0.5, "¼": 0.25, "¾": 0.75, " 1/2": 0.5}
# Hours from UTC. pandas reads no zone names but UTC, as some have several meanings.
ZONES = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
ZONES |= {"GMT": 0, "UTC": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3}
ZONES |= {"JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
# A name after a time of day, with any offset from it, as in "3:04 PM GMT+2".
ZONE = r"(?<=[\dM]) (?![AP]M)([A-Z]{3,4})(?:([-+]\d\d?):?(\d\d)?)?(?=$| \d{4}$)"

# The words after the bar are weak: they make a column a candidate, and settle nothing.
_WORDS = {
    "user": """
        user uid customer member reviewer visitor client person rater critic taster judge voter
        guest learner student reader viewer listener player shopper buyer respondent participant
        subscriber cust usr nutzer benutzer kunde utilisateur usuario cliente utente gebruiker
        uzytkownik anvandare kullanici пользователь 사용자 유저 고객 用户 ユーザー 顧客 u
        | email account profile session
    """,
    "item": """
        item lineitem iid movie product film book asin isbn sku stockcode article song track game
        anime show restaurant place business recipe joke video course hotel beer wine album app
        artist lecturer prod artikel produkt buch produit livre pelicula producto articulo libro
        filme produto prodotto
        фильм товар 영화 상품 아이템 电影 物品 商品 映画 アイテム i | imdb content
    """,
    "rating": """
        rating ratings score stars star overall grade bewertung sterne evaluation puntuacion
        calificacion valoracion avaliacao valutazione beoordeling ocena betyg оценка рейтинг
        평점 별점 评分 評価 r
        | rate rated vote value review preference liked like recommend recommended feedback
        points note nota voto punkte puan 점수
    """,
    "count": """
        quantity qty plays playcount count counts clicks views purchases listens visits weight
        purchase purchased bought clicked viewed watched played accessed units frequency playtime
        watchtime menge anzahl quantite cantidad количество 수량 数量 | orders hours amount
    """,
    "time": """
        timestamp time datetime date ts datum zeit zeitstempel fecha дата время 날짜 시간 时间
        时间戳 日付 日時 | at created updated day data
    """,
    "title": "title titel titre titulo titolo название 제목 标题 タイトル | description",
    "genres": "genres genre category categories kategorie genero жанр 장르 类型 ジャンル | class",
    "year": "year jahr annee ano",
    "first name": "| firstname givenname forename vorname prenom",
    "last name": "lastname familyname surname nachname",
    "order": "order invoice transaction basket receipt",
    "other": """
        price cost total subtotal revenue discount shipping tax age gender sex zip zipcode postcode
        index row rownames rowid unnamed helpful helpfulness votes runtime rank sales profit spend
        paid store month week weekday hour minute second latitude longitude preis prix precio prezzo
        preco цена 가격 价格 価格
    """,
}
_ROLES = {
    word: (role, not weak)
    for role, text in _WORDS.items()
    for weak, words in enumerate(text.split("|"))
    for word in words.split()
}
_SIDES: dict[str | None, Side] = {
    "user": "user",
    "first name": "user",
    "item": "item",
    "title": "item",
}
# They say that a column holds ids, but not whose.
_ID_WORDS = ("id", "ids", "no", "nr", "num", "number", "code", "key", "idx")
# A summary line is named by one of the sums, with at most these words around it.
_SUMS = "averages?|avg|mean|totals?|subtotal|sum|median|count|std|stdd?ev|variance|m(ax|in)imum"
_SUMS += "|highest|lowest|possible|predicted|prediction"
_OF = "grand|user|item|movie|row|column|per|of|group|club|class|overall|scores?|ratings?|points"
_SUMMARY = re.compile(rf"(({_OF})\W+)*({_SUMS})(\W+({_OF}|{_SUMS}))*\W*(\(.*)?|#", re.IGNORECASE)
# Too often in a name or a title to be a role, so they only lead to a question.
_FACTS = "min max of players pages length minutes duration position ranking status voters"


def number(text: str) -> float:
    """One cell as a number, with a decimal point or comma; NaN if it is none."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-").strip("'% ")
    text = re.sub(r"^\((.+)\)$|^([^-]+)-$", r"-\1\2", text)  # As accountants write negatives.
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else np.nan


@lru_cache(10_000)
def opinion(text: str) -> float:
    """As `number`, but also 4/5, "4 stars", "4 - Good", 3½, ★★★½, and yes or no as 1 or 0."""
    if text.isdecimal():
        return float(text)
    if text.lower() in YES_OR_NO:
        return YES_OR_NO[text.lower()]
    if labeled := LABELED.fullmatch(text):
        return float(labeled[1])
    for mark, fraction in FRACTIONS.items():
        if mark in text:
            return opinion(text.replace(mark, "").strip() or "0") + fraction
    if set(text) <= set("★☆⭐\ufe0f") and text:
        return text.count("★") + text.count("⭐")
    return number(OUT_OF.sub("", text))


def opinions(cells: list[str]) -> Floats:
    """As `opinion`, but where 14,205 stands beside 658 and no 1,5 does, it is a whole number."""
    tops = {found[1] for text in cells if (found := OUT_OF.search(text))} - {None}
    read = opinion if len(tops) < 2 else number  # 4/5 and 4/10 are not on one scale.
    values = np.array([read(text) for text in cells], dtype=float)
    marked = {
        n: re.sub(r"\s", " ", text)
        for n, text in enumerate(cells)
        if text[-1:].isdigit() and not text.lstrip("-").isdecimal()
    }
    plain = np.delete(values, list(marked))
    if all(map(GROUPED.fullmatch, marked.values())) and (plain > 100).any():
        values[list(marked)] = [number(re.sub(r"[.,' ]", "", text)) for text in marked.values()]
    return values


def parse_times(texts: pd.Index, day_first: bool) -> Floats:
    """Seconds since 1970, or NaN. Each format is tried on what the quicker ones have left."""
    written = pd.Series(texts, dtype="str")
    found = in_seconds(np.array(pd.to_numeric(written.str.replace(",", "."), "coerce"), float))
    written = written[written.str.contains(r"\d[-./ ]\w|[a-z],? \d") & np.isnan(found)]
    if written.str.contains(r" [A-Z]{3}").any():
        written = written.str.replace(ZONE, _offset, regex=True)
    year_first = written.str.match(r"\d{4}")  # Nobody writes year, day, month.
    with warnings.catch_warnings(action="ignore"):
        for group, dayfirst in ((written[year_first], False), (written[~year_first], day_first)):
            for form in ("ISO8601", None, "mixed"):  # None is the format of the first one.
                rest = group[np.isnan(found[group.index])]
                moments = pd.to_datetime(rest, "coerce", dayfirst, utc=True, format=form)
                found[rest.index] = since_1970(moments)
    return found


def _offset(zone: re.Match[str]) -> str:
    hours = ZONES.get(zone[1], 0) + int(zone[2] or 0)
    return f" {hours:+03d}{zone[3] or '00'}"


class Sign(NamedTuple):
    """The role that a name suggests, and the `word` that suggests it."""

    role: str | None
    firm: bool = False
    word: str = ""
    is_id: bool = False


def _tokens(name: str) -> list[str]:
    """The words of a name, without capitals or accents."""
    name = re.sub(r":(token|float)(_seq)?$", "", name)  # RecBole's typed headers
    name = re.sub(r"(?<=\S)\s*[(\[].*", "", name)  # Units, as in "Rating (1-5)"
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    plain = "".join(unicodedata.normalize("NFKD", c)[0] if c < "ɐ" else c for c in name)
    tokens = re.findall(r"[^\W_]+", plain)
    if (joined := "".join(tokens[-2:])) in _ROLES:  # As in "stock code"
        return [*tokens[:-2], joined]
    glued = tokens and re.fullmatch(
        r"(.+)(id|name|title|date|rating)", tokens[-1]
    )  # As in "userid"
    return [*tokens[:-1], *glued.groups()] if glued and glued[1] in _ROLES else tokens


@lru_cache(10_000)
def read_name(name: str) -> Sign:
    """The last word tells, as in "movie rating", unless the first rules it out: "tax rate"."""
    tokens = _tokens(name)
    words = [token for token in tokens if token not in _ID_WORDS]
    is_id = len(words) < len(tokens)
    if not words:
        return Sign("id" if is_id else None, is_id=is_id)
    opening = _ROLES.get(words[0], (None,))[0]
    if words[-1] in ("name", "title") and len(words) > 1:
        role, firm = _ROLES.get(words[-2], (None, False))
        named = {"user": "user", "item": "title", "rating": "other"}.get(role or "")
        return Sign(named or ("title" if words[-1] == "title" else None), firm, words[-2])
    if words == ["name"]:
        return Sign("name")
    role, firm = _ROLES.get(words[-1], (None, False))
    if not firm and len(words) > 1 and opening in ("rating", "count", "time", "year", "other"):
        role, firm = _ROLES[words[0]]
    if role == "rating" and re.search(rf"\b({_SUMS}|imdb|content)\b", " ".join(words)):
        return Sign("other")
    if is_id and role not in ("user", "item", "count", "order"):
        role = "item" if role == "title" else "other" if role else "id"
    is_code = words[-1] in ("uid", "iid", "asin", "isbn", "sku", "stockcode")
    return Sign(role, firm and (len(words) == 1 or len(words[-1]) > 1), words[-1], is_id or is_code)


def role_of(name: str) -> str | None:
    return read_name(name).role


def side_of(name: str) -> Side | None:
    """Whether a name, or a matrix's corner such as `user/movie`, speaks of users or of items."""
    first = re.split(r"[\\/|]| [x×] ", name)[0].strip()
    return _SIDES.get(role_of(first) or role_of(first.removesuffix("s")))


def names_both_sides(names: Iterable[str]) -> bool:
    return {"user", "item"} <= set(map(side_of, names))


def is_summary(label: str) -> bool:
    """A plain name for working, such as Total, Average rating or #."""
    return bool(_SUMMARY.fullmatch(label.replace("_", " ")))


def is_fact(label: str) -> bool:
    """Such as Price or "Max players", which a person or a film could be called too."""
    roles = ("id", "other", "year", "rating")
    return all(role_of(word) in roles or word in _FACTS.split() for word in _tokens(label) or ["?"])
