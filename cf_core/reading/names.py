"""What a column's name says about its role."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from cf_core.data import Side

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
_ID_WORDS = ("id", "ids", "no", "nr", "num", "number", "code", "key", "idx")
_SUMS = "averages?|avg|mean|totals?|subtotal|sum|median|count|std|stdd?ev|variance|m(ax|in)imum"
_SUMS += "|highest|lowest|possible|predicted|prediction"
_OF = "grand|user|item|movie|row|column|per|of|group|club|class|overall|scores?|ratings?|points"
_SUMMARY = re.compile(rf"(({_OF})\W+)*({_SUMS})(\W+({_OF}|{_SUMS}))*\W*(\(.*)?|#", re.IGNORECASE)
_FACTS = "min max of players pages length minutes duration position ranking status voters"


class Sign(NamedTuple):
    """The role that a name suggests, and the `word` that suggests it."""

    role: str | None
    firm: bool = False
    word: str = ""
    is_id: bool = False


def _tokens(name: str) -> list[str]:
    name = re.sub(r":(token|float)(_seq)?$", "", name)  # RecBole's typed headers
    name = re.sub(r"(?<=\S)\s*[(\[].*", "", name)  # Units, as in "Rating (1-5)"
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    plain = "".join(unicodedata.normalize("NFKD", c)[0] if c < "ɐ" else c for c in name)
    tokens = re.findall(r"[^\W_]+", plain)
    if "".join(tokens[-2:]) in _ROLES:
        return [*tokens[:-2], "".join(tokens[-2:])]
    for suffix in ("id", "name", "title", "date", "rating"):
        if tokens and tokens[-1].endswith(suffix) and tokens[-1].removesuffix(suffix) in _ROLES:
            return [*tokens[:-1], tokens[-1].removesuffix(suffix), suffix]
    return tokens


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
    if role == "rating" and (re.search(rf"\b({_SUMS}|imdb|content)\b", " ".join(words))):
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
    sides: dict[str | None, Side] = {"user": "user", "first name": "user"}
    sides |= {"item": "item", "title": "item"}
    return sides.get(role_of(first) or role_of(first.removesuffix("s")))


def is_summary(label: str) -> bool:
    """A plain name for working, such as Total, Average rating or #."""
    return bool(_SUMMARY.fullmatch(label.replace("_", " ")))


def is_fact(label: str) -> bool:
    """Such as Price or "Max players", which a person or a film could be called too."""
    roles = ("id", "other", "year", "rating")
    return all(role_of(word) in roles or word in _FACTS.split() for word in _tokens(label) or ["?"])
