"""Each morning, every customer."""

from collections.abc import Iterator

from landing.synthetic.bank import Bank
from landing.synthetic.csv_text import to_csv
from landing.synthetic.delivery import Delivery, json_control

_HEADER = ("exported_on", "customer_id", "full_name", "born_on", "email", "phone", "address", "segment", "joined_on")


def deliveries(bank: Bank) -> Iterator[Delivery]:
    for day in bank.recipe.dates:
        rows = [
            (day, c.id, c.full_name, c.born_on, c.email, c.phone, c.address, c.segment, c.joined_on)
            for c in bank.customers_on(day)
        ]
        yield Delivery(f"customers/{day}.csv", to_csv([_HEADER, *rows]), len(rows), json_control)
