"""The bank's sources. Each is one module here, one line below and one file in manifests/."""

from collections.abc import Callable, Iterator

from landing.synthetic.bank import Bank
from landing.synthetic.delivery import Delivery
from landing.synthetic.sources import balances, card_ops, consents, customers, customers_cdc, payments

SOURCES: dict[str, Callable[[Bank], Iterator[Delivery]]] = {
    "balances": balances.deliveries,
    "card_ops": card_ops.deliveries,
    "consents": consents.deliveries,
    "customers": customers.deliveries,
    "customers_cdc": customers_cdc.deliveries,
    "payments": payments.deliveries,
}
