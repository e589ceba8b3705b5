"""Guesses what a column's name or a cell means from its wording alone."""

import re
import unicodedata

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
    "branch vendor supplier employee contact home work job birth discount shipping ship billing delivery sub"
)
_COMMON = frozenset(f"{_USUAL} {_MONEY} {_CODE} {_DATE} {_QUANTITY} {_NUMBERING} {_OTHER}".split())


def words(name: str) -> list[str]:
    """Split a name into lower-case words without accents, so that `dateOfBirth` and `DATE_OF_BIRTH` give the same."""
    bare = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", bare).lower())


def odd_words(name: str) -> list[str]:
    """Return the words that are not common in the names of columns, sheets and files, and so could be a person's."""
    return [word for word in words(name) if len(word) > 1 and _COMMON.isdisjoint((word, word.removesuffix("s")))]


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
