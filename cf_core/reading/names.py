"""What a column's name says about its role."""

import re
import unicodedata
from typing import NamedTuple

from cf_core.data.ratings import Side

# Within a role, an earlier word is the better sign.
_WORDS = {
    "user": """
        user uid customer member reviewer visitor client person rater critic taster
        judge voter guest learner student reader viewer listener player shopper
        buyer respondent participant subscriber email account profile cust usr
        nutzer benutzer kunde utilisateur usuario cliente utente gebruiker
        uzytkownik anvandare kullanici пользователь 사용자 유저 고객 用户 ユーザー 顧客 session u
    """,
    "item": """
        item iid movie product film book asin isbn sku stockcode article song track
        game anime show restaurant place business recipe joke video course hotel
        beer wine album content app artist lecturer imdb prod artikel produkt buch
        produit livre pelicula producto articulo libro filme produto prodotto фильм
        товар 영화 상품 아이템 电影 物品 商品 映画 アイテム i
    """,
    "rating": """
        rating ratings score stars star overall rate rated grade vote value review
        preference liked like recommend recommended feedback points bewertung note
        sterne punkte evaluation puntuacion calificacion valoracion nota avaliacao
        voto valutazione beoordeling ocena betyg puan оценка рейтинг 평점 별점 점수 评分 評価
        r
    """,
    "count": """
        quantity qty plays playcount count counts clicks views purchases listens
        visits weight purchase purchased bought clicked viewed watched played
        accessed units orders frequency hours playtime watchtime menge anzahl
        quantite cantidad количество 수량 数量
    """,
    "time": """
        timestamp time datetime date ts at created updated day datum zeit
        zeitstempel fecha data дата время 날짜 시간 时间 时间戳 日付 日時
    """,
    "title": """
        title description titel titre titulo titolo название 제목 标题 タイトル
    """,
    "genres": """
        genres genre category categories class kategorie genero жанр 장르 类型 ジャンル
    """,
    "year": """
        year jahr annee ano
    """,
    # Numbers that are never a rating.
    "other": """
        price cost amount total revenue discount shipping tax age zip zipcode
        postcode index row rownames rowid unnamed order invoice transaction helpful
        helpfulness votes runtime rank sales profit spend paid store month week
        weekday hour minute second latitude longitude preis prix precio prezzo preco
        цена 가격 价格 価格
    """,
}
_ROLES = {
    word: (role, rank) for role, words in _WORDS.items() for rank, word in enumerate(words.split())
}


def _words(text: str) -> set[str]:
    return set(text.split())


_ID_WORDS = ("id", "ids", "no", "nr", "num", "number", "code", "key", "idx")
_VAGUE_WORDS = _words("vote value review note feedback points recommend recommended like liked")
_SUMMARY_WORDS = _words("""
    average averages avg mean total totals subtotal sum median count stdev stddev std variance
    predicted prediction maximum minimum highest lowest possible
""")
_BASKET_WORDS = _words("order invoice transaction basket receipt")
_FACT_WORDS = _words("""
    price cost rank ranking position year age players pages length runtime minutes duration votes
    voters raters status gender sex month week score scores rating ratings points
""")
# These only go with the words above: Max is someone's name.
_QUALIFIERS = _words("""
    grand user item movie row column per max min no number of group club class final overall
""")
_NAME_PARTS = dict.fromkeys(
    ("firstname", "givenname", "forename", "vorname", "prenom"), "first name"
)
_NAME_PARTS |= dict.fromkeys(("lastname", "familyname", "surname", "nachname"), "last name")
VAGUE = 2  # The weakness of a name that may or may not mean a rating.


class Sign(NamedTuple):
    """The role that a name suggests, and how weak the sign is (0 is the strongest)."""

    role: str | None
    weakness: int = 0

    @property
    def is_exact(self) -> bool:
        """One word, with or without "id"."""
        return self.weakness < 100

    @property
    def title_rank(self) -> int:
        """A title or a name makes a better label than a description."""
        return 1000 if self == read_name("description") else self.weakness


def _tokens(name: str) -> list[str]:
    name = re.sub(r":(token|float)(_seq)?$", "", name)  # RecBole's typed headers
    name = re.sub(r"(?<=\S)\s*[(\[].*", "", name)  # Units, as in "Rating (1-5)"
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    plain = "".join(
        unicodedata.normalize("NFKD", letter)[0] if letter < "ɐ" else letter for letter in name
    )
    tokens = re.findall(r"[^\W_]+", plain)
    if tokens and tokens[-1] not in _ROLES:
        for suffix in ("id", "name", "title", "date", "rating"):
            if tokens[-1].removesuffix(suffix) in _ROLES:
                return [*tokens[:-1], tokens[-1].removesuffix(suffix), suffix]
    return tokens


def read_name(name: str) -> Sign:
    tokens = _tokens(name)
    if part := _NAME_PARTS.get("".join(tokens[-2:])):
        return Sign(part)
    tokens = ["".join(tokens)] if "".join(tokens) in _ROLES else tokens
    words = [token for token in tokens if token not in _ID_WORDS]
    is_id = len(words) < len(tokens)
    if not words:
        return Sign("id" if is_id else None)
    if words[-1] == "name":
        role = _ROLES.get(words[-2], (None,))[0] if len(words) > 1 else None
        return Sign({"user": "user", "item": "title", None: "name"}.get(role), 499 + len(words))
    if words in (["date", "day"], ["review", "title"], ["reviews", "title"]):
        return Sign("other")
    if len(words) > 1 and words[-1] in ("value", "given") and words[-2] in _ROLES:
        words.pop()
    role, rank = _ROLES.get(words[-1], (None, 0))
    if role is None and _ROLES.get(words[0], (None,))[0] in ("other", "time", "count", "year"):
        role, rank = _ROLES[words[0]]
    if role == "rating" and (_SUMMARY_WORDS | {"imdb", "content"}) & set(words):
        return Sign("other")
    if is_id and role not in ("user", "item", "count"):
        return Sign("item" if role == "title" else "other" if role else "id")
    if role in ("rating", "count"):  # Only a bare "rating" outranks another name for one.
        vague = len(words) > 1 or words[0] in _VAGUE_WORDS
        return Sign(role, 0 if words == ["rating"] else VAGUE if vague else 1)
    return Sign(role, 2 * min(rank, 48) + (not is_id) + 100 * (len(words) > 1))


def role_of(name: str) -> str | None:
    return read_name(name).role


def first_axis(corner: str) -> Side | None:
    """Whether a matrix's corner cell, such as `user/movie`, calls its rows users or items."""
    role = role_of(re.split(r"[\\/|]| [x×] ", corner)[0].strip().removesuffix("s"))
    sides: dict[str | None, Side] = {
        "user": "user",
        "name": "user",
        "first name": "user",
        "item": "item",
        "title": "item",
    }
    return sides.get(role)


def common_axis(labels: list[str]) -> Side | None:
    """What labels such as "User 1" and "User 2" call themselves."""
    stems = {re.sub(r"[\W_]*\d+$|[ _][A-Z]$", "", label) for label in labels[:50] if label}
    return first_axis(stems.pop()) if len(stems) == 1 else None


def names_a_basket(name: str) -> bool:
    words = [token for token in _tokens(name) if token not in _ID_WORDS]
    return len(words) == 1 and words[0] in _BASKET_WORDS


def is_summary(label: str) -> bool:
    """Whether a row or column holds averages or totals of the others."""
    return _is_made_of(label, _SUMMARY_WORDS)


def may_be_a_fact(label: str) -> bool:
    """Such as "Price" or "Max players", which a person or a film could be called too."""
    return label.lower() in ("min", "max") or _is_made_of(label, _FACT_WORDS)


def _is_made_of(label: str, telling: set[str]) -> bool:
    words = set(re.findall(r"\w+", label.casefold().partition(" (")[0]))
    return bool(words & telling) and words <= _SUMMARY_WORDS | _FACT_WORDS | _QUALIFIERS
