"""What every source speaks of: the customers on each day, and what changed in between."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime
from itertools import groupby
from typing import NamedTuple

from landing.synthetic.dice import Dice
from landing.synthetic.people import EXAMPLE_DOMAINS, SEGMENTS, Customer, people
from landing.synthetic.recipe import FIRST_DAY, Recipe, is_weekend


class Change(NamedTuple):
    at: datetime
    before: Customer | None
    after: Customer | None


class Bank:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        everyone = list(people(recipe))
        self.customers = [customer for customer in everyone if not customer.cancels]
        """In the order of their joining, and as they were then."""
        faker = self.dice("merchants").faker("en_GB")
        self.merchants = [faker.company() for _ in range(60)]
        self._mornings: dict[date, list[Customer]] = {}
        self._changes: dict[date, list[Change]] = {}
        self._live_through_the_days(everyone)

    def customers_on(self, day: date) -> list[Customer]:
        """As that morning's export knows them."""
        return self._mornings[day]

    def changes_on(self, day: date) -> list[Change]:
        """In order. They lead from that morning's customers to the next's."""
        return self._changes[day]

    def dice(self, *topic: object) -> Dice:
        return Dice(self.recipe.seed, *topic)

    def _live_through_the_days(self, everyone: list[Customer]) -> None:
        table = {customer.id: customer for customer in everyone if customer.joined_on < FIRST_DAY}
        joining = {day: list(group) for day, group in groupby(everyone, lambda customer: customer.joined_on)}
        for day in self.recipe.dates:
            dice = self.dice("changes", day)
            self._mornings[day] = morning = list(table.values())
            changes = [*_joinings(joining.get(day, []), day, dice), *_updates(morning, day, dice)]
            self._changes[day] = sorted(changes, key=lambda change: change.at)
            table |= {after.id: after for _, _, after in changes if after and not after.cancels}


def _joinings(joiners: list[Customer], day: date, dice: Dice) -> Iterator[Change]:
    for at, customer in zip(sorted(dice.moment(day, 6, 7) for _ in joiners), joiners, strict=True):
        yield Change(at, None, customer)
        if customer.cancels:
            yield Change(dice.moment(day, 12, 17), customer, None)


def _updates(customers: list[Customer], day: date, dice: Dice) -> Iterator[Change]:
    """At most one for each customer, so `before` is always the morning's row."""
    usual = 1 + len(customers) // (100 if is_weekend(day) else 50)
    for customer in dict.fromkeys(dice.pick(customers) for _ in range(dice.between(usual, usual + 2))):
        yield Change(dice.moment(day, 6, 22), customer, _updated(customer, dice))


def _updated(customer: Customer, dice: Dice) -> Customer:
    if dice.chance(30):
        return replace(customer, segment=dice.pick([other for other in SEGMENTS if other != customer.segment]))
    mailbox, _, domain = customer.email.partition("@")
    return replace(customer, email=f"{mailbox}@{dice.pick([other for other in EXAMPLE_DOMAINS if other != domain])}")
