"""Which values of a `masked: true` column are in the clear. One is, unless it looks masked, hashed or tokenized."""

import pyarrow as pa
import pyarrow.compute as pc

_MASK = r"[*•●·█]|#{2}|[Xx]{3}|(?:^|[^\pL])[Xx]{2}(?:$|[^\pL])|_{3}|\.{3}|…|(?i:redacted|masked|hidden|removed)"
_WHOLE_NUMBER = r"(?:[0-9][ -]?){13}"
"""So many digits in a row are a whole card number, whatever stands beside them."""
_IBAN = r"^(?:[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}|[a-z]{2}[0-9]{16,})$"
_STAND_IN = "|".join(
    (
        r"(?i:[0-9a-f]{32}(?:[0-9a-f]{8})*|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})",  # A hash or a UUID.
        r"[a-f][0-9a-f]{11,15}",  # The start of a hash.
        r"(?i:(?:tok|token|tkn|hash|hmac|md5|sha[0-9]*|enc|anon|pseudo)[_:-]\S+)",
        r"(?:\$[0-9a-z-]+){2}\$\S+",  # As from bcrypt.
        r"(?i:[a-z ]*end(?:ing|s)(?: in| with)? )?[0-9]{4}",  # Only the last four digits.
        r"(?:\pL\.? ?)?(?:\pL\. ?)*",  # Initials.
        r"[^\pL\pN]*",
    )
)
_TOKEN = r"^[A-Za-z0-9_+/=-]{12,}$"
_WORDS_AND_A_NUMBER = r"^(?:(?:[A-Z]?[a-z]+|[A-Z]+)(?:[_/-](?:[A-Z]?[a-z]+|[A-Z]+)){0,2})?[0-9+/_-]*$"
"""A name, a user name or a reference number. Random characters are hardly ever in so good an order."""


def in_the_clear(texts: pa.Array) -> pa.Array:
    """Return which of these texts show what a mask should hide. A NULL or an empty one does not."""

    def match(values: pa.Array, pattern: str) -> pa.Array:
        return pc.match_substring_regex(values, pattern)

    suspects = pc.fill_null(pc.or_(pc.invert(match(texts, _MASK)), match(texts, _WHOLE_NUMBER)), False)
    if not suspects.true_count:
        return suspects
    rest = pc.utf8_trim_whitespace(texts.filter(suspects))
    is_token = pc.and_not(match(rest, _TOKEN), match(rest, f"{_WORDS_AND_A_NUMBER}|{_IBAN}|^[0-9Xx-]*$"))
    is_hidden = pc.or_(is_token, match(rest, f"^(?:{_STAND_IN})$"))
    return pc.replace_with_mask(suspects, suspects, pc.invert(is_hidden))
