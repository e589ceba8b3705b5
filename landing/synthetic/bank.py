"""The people whom every source speaks of."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from landing.synthetic.dice import Dice
from landing.synthetic.recipe import FIRST_DAY, Recipe

DISPUTED_CUSTOMER = "C0000007"
"""Withdraws a marketing consent on `DISPUTED_DAY`, whatever the recipe."""
DISPUTED_DAY = date(2026, 3, 14)

_FEWEST_CUSTOMERS = 20
_NAME_LOCALES = {"en_GB": 6, "de_DE": 2, "fr_FR": 2}
_EXAMPLE_DOMAINS = ("example.com", "example.net", "example.org")
_TEST_CARD_PREFIXES = ("411111", "424242", "555555")
_FICTIONAL_MOBILES = "+44 7700 900"


@dataclass(frozen=True)
class Customer:
    id: str
    full_name: str
    born_on: date
    email: str
    phone: str
    address: str
    segment: str
    joined_on: date
    masked_card: str


class Bank:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.customers = list(_customers(recipe))
        """In the order of their joining."""

    def customers_on(self, day: date) -> list[Customer]:
        """Those whom that morning's export knows."""
        return self.customers[: bisect_left(self.customers, day, key=lambda customer: customer.joined_on)]

    def dice(self, *topic: object) -> Dice:
        return Dice(self.recipe.seed, *topic)


def is_weekend(day: date) -> bool:
    return day.weekday() >= 5


def _customers(recipe: Recipe) -> Iterator[Customer]:
    dice = Dice(recipe.seed, "people")
    fakers = {locale: dice.faker(locale) for locale in _NAME_LOCALES}
    for number, joined_on in enumerate(_joining_days(recipe), 1):
        names, local = fakers[dice.weighted(_NAME_LOCALES)], fakers["en_GB"]
        name = f"{names.first_name()} {names.last_name()}"
        yield Customer(
            id=f"C{number:07}",
            full_name=name,
            born_on=joined_on - timedelta(dice.between(19 * 365, 70 * 365)),
            email=f"{_mailbox(name)}{number}@{dice.pick(_EXAMPLE_DOMAINS)}",
            phone=f"{_FICTIONAL_MOBILES}{dice.between(0, 999):03}" if dice.chance(85) else "",
            address=f"{local.street_address()}, {local.city()}, {local.postcode()}",
            segment=dice.weighted({"retail": 80, "premium": 12, "business": 8}),
            joined_on=joined_on,
            masked_card=f"{dice.pick(_TEST_CARD_PREFIXES)}******{dice.between(0, 9999):04}",
        )


def _joining_days(recipe: Recipe) -> Iterator[date]:
    dice = Dice(recipe.seed, "joining")
    at_first = max(recipe.rows // 2, _FEWEST_CUSTOMERS)
    yield from sorted(dice.day(date(2019, 1, 1), FIRST_DAY - timedelta(1)) for _ in range(at_first))
    for day in recipe.dates:
        yield from [day] * dice.between(0, 0 if is_weekend(day) else 1 + at_first // 200)


def _mailbox(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode()
    return ".".join(re.findall("[a-z]+", letters))
