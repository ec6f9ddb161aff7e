"""What a column's name says about its role."""

import re
import unicodedata

from cf_core.data.ratings import Side

# Within a role, an earlier word is the better sign.
_WORDS = {
    "user": "user uid customer member reviewer visitor client person rater critic student reader "
    "viewer listener player shopper buyer respondent participant subscriber email account profile "
    "cust usr nutzer benutzer kunde utilisateur usuario cliente utente gebruiker uzytkownik "
    "anvandare kullanici пользователь 사용자 유저 고객 用户 ユーザー 顧客 session u",
    "item": "item iid movie product film book asin isbn sku stockcode article song track game "
    "anime show restaurant place business recipe joke video course hotel beer wine album content "
    "app artist lecturer imdb prod artikel produkt buch produit livre pelicula producto articulo "
    "libro filme produto prodotto фильм товар 영화 상품 아이템 电影 物品 商品 映画 アイテム i",
    "rating": "rating ratings score stars star overall rate rated grade vote preference liked like "
    "recommend recommended feedback points "
    "bewertung note sterne punkte evaluation puntuacion calificacion valoracion nota avaliacao "
    "voto valutazione beoordeling ocena betyg puan оценка рейтинг 평점 별점 점수 评分 評価 r",
    "count": "quantity qty plays playcount count counts clicks views purchases listens visits "
    "units orders frequency hours playtime "
    "watchtime menge anzahl quantite cantidad количество 수량 "
    "数量",
    "time": "timestamp time datetime date ts at created updated day datum zeit zeitstempel fecha "
    "data дата время 날짜 시간 时间 时间戳 日付 日時",
    "title": "title description titel titre titulo titolo название 제목 标题 タイトル",
    "genres": "genres genre category categories class kategorie genero жанр 장르 类型 ジャンル",
    # Numbers that are never a rating.
    "other": "price cost amount total revenue discount year age zip zipcode postcode index "
    "row rownames rowid unnamed order invoice transaction helpful helpfulness votes runtime rank "
    "sales profit spend paid store month week weekday hour minute second latitude longitude "
    "preis prix precio prezzo preco jahr цена 가격 价格 価格",
}
_ROLES = {
    word: (role, rank) for role, words in _WORDS.items() for rank, word in enumerate(words.split())
}
_ID_WORDS = ("id", "ids", "no", "nr", "num", "number", "code", "key", "idx")
_VAGUE_WORDS = {"note", "feedback", "points", "recommend", "recommended", "like", "liked"}
_SUMMED_WORDS = {"grand", "rating", "score", "user", "item", "movie", "row", "column", "per"}
_SUMMARY_WORDS = {"average", "avg", "mean", "total", "sum", "median", "predicted", "prediction"}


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


def read_name(name: str) -> tuple[str | None, int]:
    """The role that a name suggests, and how weak the sign is (0 is the strongest)."""
    tokens = _tokens(name)
    tokens = ["".join(tokens)] if "".join(tokens) in _ROLES else tokens
    words = [token for token in tokens if token not in _ID_WORDS]
    is_id = len(words) < len(tokens)
    if not words:
        return ("id" if is_id else None), 0
    if words[-1] == "name":
        role = _ROLES.get(words[-2], (None,))[0] if len(words) > 1 else None
        return {"user": "user", "item": "title", None: "name"}.get(role), 499 + len(words)
    if words in (["date", "day"], ["review", "title"], ["reviews", "title"]):
        return "other", 0
    if len(words) > 1 and words[-1] in ("value", "given") and words[-2] in _ROLES:
        words.pop()
    role, rank = _ROLES.get(words[-1], (None, 0))
    if role is None and _ROLES.get(words[0], (None,))[0] in ("other", "time", "count"):
        role, rank = _ROLES[words[0]]
    if role == "rating" and (_SUMMARY_WORDS | {"imdb", "content"}) & set(words):
        return "other", 0
    if is_id and role not in ("user", "item", "count"):
        return ("item" if role == "title" else "other"), 0
    if role in ("rating", "count"):  # Only a bare "rating" outranks another name for one.
        return role, 0 if words == ["rating"] else 1 + (len(words) > 1 or words[0] in _VAGUE_WORDS)
    return role, rank + 100 * (len(words) > 1)


def role_of(name: str) -> str | None:
    return read_name(name)[0]


def first_axis(corner: str) -> Side | None:
    """Whether a matrix's corner cell, such as `user/movie`, calls its rows users or items."""
    role = role_of(re.split(r"[\\/|]| [x×] ", corner)[0].strip().removesuffix("s"))
    sides: dict[str | None, Side] = {
        "user": "user",
        "name": "user",
        "item": "item",
        "title": "item",
    }
    return sides.get(role)


def common_axis(labels: list[str]) -> Side | None:
    """What labels such as "User 1" and "User 2" call themselves."""
    stems = {re.sub(r"[\W_]*\d+$|[ _][A-Z]$", "", label) for label in labels[:50] if label}
    return first_axis(stems.pop()) if len(stems) == 1 else None


def is_summary(label: str) -> bool:
    """Whether a row or column of a matrix holds averages or totals of the others."""
    words = set(re.findall(r"\w+", label.casefold()))
    return bool(words & _SUMMARY_WORDS) and words <= _SUMMARY_WORDS | _SUMMED_WORDS
