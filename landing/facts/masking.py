"""Which values of a `masked: true` column are in the clear. One is, unless it looks masked, hashed or tokenized.

A random token can look like a word or a number by chance. So each block's values are counted by their `Look`, and
`in_the_clear` judges the counts of the whole file.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_MASK = (
    r"[*•●·█\x{2217}\x{ff0a}]|[#\x{d7}]{2}|[Xx]{3}|(?:^|[^\pL])[Xx]{2}(?:$|[^\pL])|_{3}|\.{3}|\?{3}|-{4}|…"
    r"|(?i:(?:^|[^\pL])(?:redacted|masked|(?:an|pseud)onymi[sz]ed|withheld|suppressed)(?:$|[^\pL]))"
    r"|(?i:(?:^[^\pL\pN]*|[<\[(][\pL_ ]*)(?:hidden|removed|deleted|erased|anonymous|pii)(?:[^\pL\pN]*$|[@_]| by ))"
)
_WHOLE_NUMBER = r"(?:[0-9][\pZ-]{0,2}){13}|[0-9]{4}(?:\.[0-9]{4}){3}"
"""So many digits in a row are a whole card number, whatever stands beside them."""
_CARD = r"(?:^|[^0-9])([2-6][0-9]{3}(?:[ -]?[0-9]{4}){3}|3[47][0-9]{13})(?:$|[^0-9])"
_IBAN = (
    r"(?i)(?:^|[^a-z0-9])([a-z]{2}[0-9]{2}[ -]?(?:[a-z]{0,4}(?:[ -]?[0-9]){10}|[a-z]{4}[a-z0-9]{2,6}[0-9]{7})"
    r"(?:-?[a-z0-9]){0,20})(?:$|[^a-z0-9])"
)
_PREFIX = r"(?i:(?:tok|token|tkn|hash|hmac|md5|sha[0-9]*|enc|anon|pseudo|vault|urn:uuid)[_:-]|\{s?sha[0-9]*\})"
_HASH = r"(?i:[0-9a-f]{32}(?:[0-9a-f]{8})*|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
_CARD_WORD = r"(?i:visa|master|mc|amex|american express|discover|maestro|jcb|debit|credit|card|acc(?:oun)?t|last ?4)"
_STAND_IN = "|".join(
    (
        rf"{_PREFIX}?\{{?{_HASH}\}}?(?:@[a-z.-]+)?",
        r"(?:\$[0-9a-z-]+){2}\$\S+",  # As from bcrypt.
        # Only the last four digits.
        rf"(?:{_CARD_WORD} ?)*(?i:[a-z ]*end(?:ing|s)(?: in| with)?)?(?:[^\pL\pN]|[Xx])*(?:0{{8,}})?[0-9]{{4}}\)?",
        r"(?:\pL\.? ?)?(?:\pL\. ?)*",  # Initials.
        r"[^\pL\pN]*",
    )
)
_HEX = r"^(?:[0-9a-f]{8,}|[0-9A-F]{8,})$"
_TOKEN = rf"^[A-Za-z0-9_+/=-]{{12,}}$|{_HEX}"
_WORDS_AND_A_NUMBER = (
    r"^(?:(?:[A-Z]?[a-z]+|[A-Z]+)(?:[_/-](?:[A-Z]?[a-z]+|[A-Z]+)){0,2}|(?:[A-Z][a-z]+-?)+)?[0-9+/_-]*$"
)
"""A name, a user name or a reference number. Random characters are seldom in so good an order."""
_MANY_TOKENS = 100


class Look(NamedTuple):
    """What is noted of a value that has no mask."""

    length: int
    """It is 0 for a value that no token could be."""
    is_hex: int
    is_token: int
    """Whether it is a token even on its own."""
    check: int
    """1 if it holds a card number or an IBAN with the right check digits, -1 with the wrong ones, or else 0."""


def looks(texts: pa.Array) -> Iterator[tuple[Look, int, int]]:
    """Yield each look of the texts that are not plainly hidden, with the index of the first and their number."""
    is_whole = f"{_WHOLE_NUMBER}|{_IBAN}"
    at = np.flatnonzero(~_match(texts, f"{_MASK}|^$", null=True) | _match(texts, is_whole))
    texts = pc.utf8_trim_whitespace(texts.take(at))
    is_left = ~_match(texts, f"^(?:{_STAND_IN})$")
    at, texts = at[is_left], texts.filter(is_left)
    has_prefix = _match(texts, rf"^{_PREFIX}[^\s@]+$")
    could_be_token = has_prefix | (_match(texts, _TOKEN) & ~_match(texts, "^[0-9]*[+/-][0-9/-]*$"))
    is_token = has_prefix | (could_be_token & ~_match(texts, f"{_WORDS_AND_A_NUMBER}|^[0-9Xx-]*$|{is_whole}"))
    checks = np.zeros(len(texts), np.int64)
    numbered = np.flatnonzero(could_be_token & _match(texts, f"{_CARD}|{_IBAN}") & _match(texts, "^[ -~]*$"))
    checks[numbered] = [1 if _has_right_check_digits(text) else -1 for text in texts.take(numbered).to_pylist()]
    lengths = pc.binary_length(texts).to_numpy() * could_be_token
    fields = np.stack([lengths, _match(texts, _HEX), is_token & (checks < 1), checks], axis=1)
    _, firsts, counts = np.unique(fields @ [16, 8, 4, 1], return_index=True, return_counts=True)
    for first, count in zip(firsts, counts, strict=True):
        yield Look(*fields[first].tolist()), int(at[first]), int(count)


def in_the_clear(counts: Mapping[Look, int]) -> list[Look]:
    """Return the looks of a column that the tokens of the same length and alphabet do not explain."""
    tokens, others, right, wrong = (Counter[tuple[int, int]]() for _ in range(4))
    for look, count in counts.items():
        (tokens if look.is_token else right if look.check > 0 else others)[look[:2]] += count
        wrong[look[:2]] += count * (look.check < 0)

    def is_chance(look: Look) -> bool:
        form = look[:2]
        if others[form] + right[form] > tokens[form]:
            return False
        # Of tokens that happen to look like a card number, one in ten has the right check digit too.
        is_expected = wrong[form] > 0 or tokens[form] >= _MANY_TOKENS
        return look.check < 1 or (is_expected and right[form] <= 3 + wrong[form] // 4)

    return [look for look in counts if not look.is_token and not is_chance(look)]


def _match(texts: pa.Array, pattern: str, *, null: bool = False) -> NDArray[np.bool_]:
    return np.asarray(pc.fill_null(pc.match_substring_regex(texts, pattern), null), bool)


def _has_right_check_digits(text: str) -> bool:
    if found := re.search(_IBAN, text):
        iban = re.sub("[ -]", "", found[1])
        if int("".join(str(int(character, 36)) for character in iban[4:] + iban[:4])) % 97 == 1:
            return True
    if not (found := re.search(_CARD, text)):
        return False
    digits = [int(digit) for digit in reversed(found[1]) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
