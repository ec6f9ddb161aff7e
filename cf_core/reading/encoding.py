"""Bytes to text. One library call guesses the encoding; where it is unsure, the user is asked."""

import codecs
import re
from itertools import islice

import chardet

from cf_core.data.account import Decision
from cf_core.errors import AmbiguousInputError, InputError
from cf_core.reading.sources import CHUNK, File
from cf_core.text import shortened

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16")
SCRIPTS = {
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp949": "Korean",
    "cp932": "Japanese",
    "gb18030": "Chinese",
}
SURE = 0.05  # chardet is seldom surer than this of a file that is mostly digits.
CELL_PAST_ASCII = re.compile(rb'(?<![^,;\t\n\r"|:])[^,;\t\n\r"|:]*?[\x80-\xff][^,;\t\n\r"|:]*')
# A sign inside a word, a capital after a small letter, or accents alone.
GARBLED = re.compile(r"[A-Za-z][^\x00-\x7fß-ÿœšž’–—…´\xa0][a-z]|[^\x00-\x7f]{4}|\b[£¥¦¨¯][a-z]")


def as_utf8(file: File, encoding: str | None) -> tuple[bytes, Decision]:
    chosen, data = encoding or _guess(file), file.data
    try:
        chunks = (data[at : at + CHUNK] for at in range(0, len(data), CHUNK))
        if not (chosen in ("ascii", "utf-8") and (data.isascii() or encoding is None)):
            data = b"".join(text.encode() for text in codecs.iterdecode(chunks, chosen))
    except (ValueError, LookupError, AttributeError, TypeError, AssertionError) as error:
        raise InputError(
            f"{file.name} cannot be read as {chosen} ({error}). Set the encoding (--encoding)."
        ) from None
    decision = Decision("encoding", chosen, "stated" if encoding else "assumed")
    return data.removeprefix(codecs.BOM_UTF8), decision


def _guess(file: File) -> str:
    data = file.data
    reach = CHUNK if data.isascii() else len(data)  # The only accent may be on the last line.
    found = chardet.detect_all(data, True, include_encodings=[*UNICODE, *SCRIPTS], max_bytes=reach)
    sureness = {codecs.lookup(f["encoding"]).name: f["confidence"] for f in found if f["encoding"]}
    if not sureness:
        raise InputError(
            f"{file.name} is not a table of ratings. CF Lab reads delimited text, Excel, Parquet "
            "and JSON, also inside a zip or gzip file."
        )
    best = next(iter(sureness))
    if best.startswith(("utf", "ascii")):
        return best
    cells = [match[0] for match in islice(CELL_PAST_ASCII.finditer(data), 200)]
    shown = {name: b"\n".join(cells).decode(name, "replace") for name in [*sureness, "mac_roman"]}
    rivals = [sure for name, sure in sureness.items() if shown[name] != shown[best]]
    if sureness[best] >= max(SURE, 1.5 * max(rivals, default=0)):
        return best
    if shown[best] == shown.get("cp1252") and not GARBLED.search(shown[best]):
        return "cp1252"
    answers: dict[str, str] = {}
    for name in sorted(shown, key=lambda name: name != "cp1252"):
        examples = " · ".join(dict.fromkeys(shown[name].split("\n")))
        answers.setdefault(shortened([examples], 50)[0].replace(" ·…", " …"), name)
    raise AmbiguousInputError(
        f"{file.name} is not saved as Unicode. Which of these is spelled right?",
        {
            f"{text} ({SCRIPTS.get(name, 'Mac')})": {"encoding": name}
            for text, name in answers.items()
        },
    )
