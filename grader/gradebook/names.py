"""Compare personal names that file systems and LMSs spell in different ways."""

import re
import unicodedata
from collections.abc import Callable, Iterable

_MAX_ROTATION_COUNT = 12
# Maps each ASCII letter or digit to its lower case, and every other character to a space.
_ASCII_TABLE = bytes(byte if chr(byte).isalnum() else 32 for byte in bytes(range(256)).lower())
# Letters that Unicode does not decompose, and two-letter spellings, as people type them to search.
_PLAIN_LETTERS = str.maketrans(
    {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "\u0131": "i"}
)
_DIGRAPHS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})


def normalize_name(name: str) -> str:
    """Return `name` without case, accents, spaces or punctuation, as in Canvas's file names."""
    return "".join(split_words(name))


def create_search_filter(query: str) -> Callable[[Iterable[str]], bool]:
    """Return a function that says whether each word of `query` is part of one of its values.

    Case, accents and punctuation are ignored, and both "Muller" and "Mueller" find "Müller".
    """
    words = [normalize_name(word).translate(_PLAIN_LETTERS) for word in re.split(r"[\s,]", query)]
    words = list(filter(None, words))

    def is_match(values: Iterable[str]) -> bool:
        if not words:
            return True
        spellings = []
        for value in values:
            spellings.append(normalize_name(value).translate(_PLAIN_LETTERS))
            if not value.isascii():
                composed = unicodedata.normalize("NFC", value.casefold())
                spellings.append(normalize_name(composed.translate(_DIGRAPHS)))
        text = " ".join(spellings)
        return all(word in text for word in words)

    return is_match


def list_spellings(name: str) -> set[str]:
    """Return each rotation of the words of `name`, normalized: "Byron, Ada" equals "Ada Byron"."""
    words = split_words(name)
    offsets = range(min(len(words), _MAX_ROTATION_COUNT))
    return {"".join(words[offset:] + words[:offset]) for offset in offsets}


def are_compatible(first: str, second: str) -> bool:
    """Return whether two names can be one person's, allowing for a middle name or a prefix."""
    shorter, longer = sorted((set(split_words(first)), set(split_words(second))), key=len)
    is_subset = len(shorter) > 1 and shorter <= longer
    return is_subset or normalize_name(first) in list_spellings(second)


def are_unrelated(first: str, second: str) -> bool:
    """Return whether two names, each of several words, have no word in common."""
    first_words, second_words = set(split_words(first)), set(split_words(second))
    return min(len(first_words), len(second_words)) > 1 and first_words.isdisjoint(second_words)


def split_words(name: str) -> list[str]:
    """Return the words of `name` in lower case, without accents or apostrophes."""
    if name.isascii():
        return name.encode().translate(_ASCII_TABLE, b"'`").decode().split()
    text = unicodedata.normalize("NFKD", name.casefold())
    # Vowel signs are combining marks too, but they distinguish names, so only accents are removed.
    text = re.sub("[\u0300-\u036f'’`]", "", text)
    return "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in text).split()
