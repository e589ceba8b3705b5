"""Guesses what a column's name or a cell means from its wording alone."""

import pkgutil
import re
import unicodedata
from collections import Counter
from functools import cache
from importlib import import_module
from itertools import pairwise
from typing import NamedTuple

_MARKER = re.compile(
    r"\W*|[(<\[]?(?:null|none|nil|nan|n[/.]?a\.?|\\n|unknown|missing|undefined|empty|blank|tb[acd]"
    r"|not \w+|no \w+)[)>\]]?|#[a-z/0]+[!?]?",
    re.IGNORECASE,
)
_MONEY = (
    "amount amt price balance cost fee fees salary revenue debit credit subtotal tax vat premium income wage "
    "betrag preis saldo montant prix importe precio importo bedrag castka eur usd gbp chf czk "
    "withdrawal withdrawals deposit deposits paid money inflow outflow debet solde soll haben umsatz kontostand valor "
    "belopp belob belop kwota"
)
_NOT_MONEY = "id code count rate score cents year type key number no qty quantity"
_CODE = (
    "zip zipcode postcode postal plz phone telephone tel mobile msisdn fax iban ssn pan card account acct "
    "sku ean upc gtin isbn barcode code"
)
_NUMBERING = "code version release revision section chapter clause paragraph icd sku wbs"
_QUANTITY = "count total qty quantity limit age days years"
_DATE = (
    "date day dt dob birthdate birthday datum data dato fecha valuta wertstellung buchungstag at on time timestamp ts"
)
_USUAL = (
    "id name first last full user customer client email mail address street city town state country region type kind "
    "status description title category label key value comment comments note notes text product item company "
    "department gender sex language currency channel url number no group role owner tag source target surname "
    "firstname lastname username vorname nachname stadt ort land nom prenom ville pays nombre ciudad"
)
_OTHER = (
    "a an and by for from in is of per to sheet tab table list report summary overview details info readme read me "
    "export extract file copy part page old new final draft raw daily weekly monthly annual week month quarter period "
    "jan feb mar apr jun jul aug sep oct nov dec january february march april may june july august september october "
    "november december order invoice payment transaction sales unit line net gross due start end created updated "
    "rate score level size length width height weight index flag reference ref method reason class segment store "
    "branch vendor supplier employee contact home work job birth discount shipping ship billing delivery sub "
    "max min loan cash case stock long short field close block link general us lat lon server fleet valid peer "
    "trace skip alpha beta delta"
)
_COMMON = frozenset(f"{_USUAL} {_MONEY} {_CODE} {_DATE} {_QUANTITY} {_NUMBERING} {_OTHER}".split())
_WITH_AN_INITIAL = re.compile(r"[A-Z]\. ?[A-Z][a-z]+|[A-Z][a-z]+, ?[A-Z]\.?")
_WITHOUT_SPACES = re.compile("[\u3040-\u9fff\uac00-\ud7a3]{2,6}")
"""As long as a Chinese, Japanese or Korean name."""


class _Lexicon(NamedTuple):
    given: set[str]
    family: set[str]
    only_given: set[str]
    """Given names that are no word and too long for an abbreviation: Greta, but neither Bill nor Val."""
    widespread: set[str]
    """Those of them that three countries or more have."""
    plain: set[str]
    """Everyday words that are nobody's name."""


@cache
def _lexicon() -> _Lexicon:
    """Gather Faker's lists of names and words. That takes a while, so only a failure or a draft may ask for them."""

    def listed(provider: str, lists: str, locales: str = "") -> Counter[str]:
        package, found = import_module(f"faker.providers.{provider}"), Counter[str]()
        for locale in locales.split() or [module.name for module in pkgutil.iter_modules(package.__path__)]:
            own = vars(import_module(f"{package.__name__}.{locale}").Provider)
            chosen = (own[key] for key in own if re.search(lists, key) and isinstance(own[key], tuple | list | dict))
            found.update({*words(" ".join({text for texts in chosen for text in map(str, texts) if text.isalpha()}))})
        return found

    given, family = listed("person", "first_.*names"), listed("person", "last_.*names").keys() - _COMMON
    everyday = {*listed("lorem", "^word_list", "en_US de_DE es_ES fr_FR it_IT nl_BE"), *_COMMON}
    everyday.update(*import_module("faker.providers.lorem.en_US").Provider.parts_of_speech.values())
    unmistakable = {name for name in given if len(name) > 3}.union(listed("person", "first_names", "en_US"))
    only_given = unmistakable - everyday | {"mark"}
    widespread = {name for name in only_given if given[name] > 2}
    return _Lexicon({*given}, family, only_given, widespread, everyday.difference(given, family))


def words(name: str) -> list[str]:
    """Split a name into lower-case words without accents, so that `dateOfBirth` and `DATE_OF_BIRTH` give the same."""
    bare = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", bare).lower())


def odd_words(name: str) -> list[str]:
    """Return the words that are not common in the names of columns, sheets and files, and so could be a person's."""
    return [*filter(_is_odd, words(name))]


def _is_odd(word: str) -> bool:
    forms = (word, word.removesuffix("s"))
    if len(word) < 2 or not _COMMON.isdisjoint(forms):
        return False
    return _lexicon().plain.isdisjoint(forms) or word in _lexicon().given or word in _lexicon().family


def names_a_person(text: str, *, warily: bool = False) -> bool:
    """Return whether a text has a known given name, or is an initial, beside what could be a family name.

    Unless `warily`, an identifier such as greta_berg is not judged, and a name without spaces must be known in full.
    """
    parts = [word for word in words(text) if len(word) > 1]
    if _COMMON.issuperset(parts) or (not warily and text.isidentifier() and (text.islower() or text.isupper())):
        return False
    known = _lexicon()
    is_bare = len(parts) <= 3 and len(odd_words(text)) == len(parts) and not re.search(r"\d", text)
    beside_any_word = known.only_given if warily or is_bare else known.widespread

    def is_full_name(given: str, family: str) -> bool:
        if family in known.family:
            return given in known.only_given or (given in known.given and _is_odd(given))
        return given in beside_any_word and len(family) > 2 and _is_odd(family)

    for run in _WITHOUT_SPACES.findall(text.replace(" ", "")):
        for at in range(1, len(run)):
            family, given = "".join(words(run[:at])), "".join(words(run[at:]))
            if family in known.family and (given in known.given or (warily and len(run) < 5)):
                return True
    if _WITH_AN_INITIAL.fullmatch(text):
        return _is_odd(parts[0])
    return any(is_full_name(one, other) or is_full_name(other, one) for one, other in pairwise(parts))


def _has(name: str, vocabulary: str) -> bool:
    return not set(vocabulary.split()).isdisjoint(words(name))


def names_money(name: str) -> bool:
    return _has(name, _MONEY) and not _has(name, _NOT_MONEY)


def names_a_code(name: str) -> bool:
    """Return whether the name suggests a code: digits that nobody adds up, and that may start with a zero."""
    return _has(name, _CODE) and not _has(name, f"{_MONEY} {_QUANTITY}")


def names_a_numbering(name: str) -> bool:
    """Return whether the name suggests codes such as 1.10, which only look like fractions."""
    return _has(name, _NUMBERING) and not _has(name, f"{_MONEY} {_QUANTITY}")


def names_a_date(name: str) -> bool:
    return _has(name, _DATE) or any(word.endswith("datum") for word in words(name))


def names_a_birth(name: str) -> bool:
    return any(word.startswith(("birth", "geburt")) or word in ("born", "dob") for word in words(name))


def is_usual_name(cell: str) -> bool:
    """Return whether this is far more likely a column's name than a value."""
    known = [word in f"{_USUAL} {_MONEY} {_CODE} {_DATE} {_QUANTITY}".split() for word in words(cell)]
    is_identifier = re.fullmatch("[A-Za-z]+(?:_[A-Za-z]+)+|[a-z]+(?:[A-Z][a-z]+)+", cell) is not None
    return bool(known) and (all(known) or (is_identifier and known[-1]))


def is_marker_like(cell: str) -> bool:
    """Return whether the cell looks like a marker for a missing value, such as N/A or a dash."""
    return _MARKER.fullmatch(cell) is not None


def pattern_of(cell: str) -> str:
    """Replace each run of digits with 9 and each run of letters with a, so that values of one kind look the same."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "a", cell))
