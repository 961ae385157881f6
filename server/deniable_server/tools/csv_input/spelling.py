"""Which differences in spelling carry no meaning."""

import re
import unicodedata

# As programs write them. Letter case counts here, because Nan and Na are also names.
MISSING = frozenset(
    ("", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "\\N")
)

# As people write them, and as spreadsheets do in their own languages.
_TRUE = (
    "true t yes y 1 on enabled ja sí si sì oui sim tak да "
    "wahr vrai verdadero vero verdadeiro waar sant sann sand tosi prawda pravda igaz doğru истина"
)
_FALSE = (
    "false f no n 0 off disabled nein nee nej nei non não nie нет "
    "falsch faux falso onwaar falskt usann falsk epätosi fałsz nepravda hamis yanliş ложь"
)
FLAGS = {**dict.fromkeys(_TRUE.split(), True), **dict.fromkeys(_FALSE.split(), False)}

_SAME_UNITS = (
    ("%", "percent", "pct"),
    ("µs", "us", "microseconds"),
    ("ms", "msec", "milliseconds"),
    ("s", "sec", "secs", "seconds"),
    ("min", "mins", "minutes"),
    ("h", "hr", "hrs", "hours"),
)
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"))
_AMOUNT = re.compile(r"[-+(]?[$€£¥₹]?[\d.,]*\d ?[^\d\s.]{0,12}")  # such as `20 ms`


def is_figure(text: str) -> bool:
    """Whether it is a number, an amount, a date, a version or the like."""
    if (text := text.strip()).isdecimal() or _AMOUNT.fullmatch(text):
        return True
    return sum(map(str.isdecimal, text)) > sum(map(str.isalpha, text))


def trim(text: str) -> str:
    return (text if text.isascii() else text.translate(_INVISIBLE)).strip()


def fold_value(text: str) -> str:
    """The same for texts that differ only in spacing, letter case or how accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", trim(text)).casefold().split())


def fold_name(text: str) -> str:
    """The same for `Hours per week`, `hours-per-week` and `hours_per_week`."""
    return re.sub(r"[\s_.-]+", "_", fold_value(text).lstrip("# "))


def bare_name(text: str) -> str:
    """`fold_name`, and the same for `Startup (ms)` and `startup_ms`, or `Durée` and `duree`."""
    letters = unicodedata.normalize("NFD", fold_value(text))
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return "_".join(re.findall(r"[^\W_]+", plain)) or fold_name(text)


def unit_spellings(unit: str | None) -> list[str]:
    """A schema's unit, its singular and its usual abbreviations."""
    if not (unit := unicodedata.normalize("NFKC", unit or "").strip()):
        return []
    groups = ([fold_value(each) for each in group] for group in _SAME_UNITS)
    known = next((group for group in groups if unit.casefold() in group), [])
    singulars = [each[:-1] for each in (unit, *known) if re.fullmatch(r"[^\W\d]{3,}s", each)]
    return list(dict.fromkeys((unit, *known, *singulars)))
