"""One webhook message for each new rejection or missed day, in the form that Slack takes."""

import html
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import requests

from landing.facts.source import missing_days
from landing.ledger import Delivery, Ledger
from landing.manifest import Manifest
from landing.notify.sent import recall, remember

TIMEOUT_SECONDS = 10
_CHARACTERS = 3000


def send_alerts(ledger: Ledger, manifests: Mapping[str, Manifest], url: str) -> Iterator[str]:
    """Stops at the first failure, so that a dead webhook costs a run one time-out."""
    for source, manifest in manifests.items():
        troubles, before = _troubles(ledger, manifest), recall(ledger.store, f"alerts/{source}", set[str])
        sent, failure = (
            before & troubles.keys(),
            None,
        )  # What has closed is forgotten, and so is news if it opens again.
        for name in (name for name in troubles if name not in before):
            owner = f"\nOwner: {manifest.owner}" if manifest.owner else ""
            if failure := _post(url, troubles[name]()[:_CHARACTERS] + owner):
                break
            sent.add(name)
        if sent != before:
            ledger.create_lake()
            remember(ledger.store, f"alerts/{source}", sorted(sent))
        if failure:
            yield f"An alert was not sent: {failure}. The next run tries again."
            return


def _troubles(ledger: Ledger, manifest: Manifest) -> dict[str, Callable[[], str]]:
    """By a lasting name, how to word each thing that is wrong now."""
    rejected = (d for d in ledger.state.of(manifest.source).deliveries if d.status == "rejected")
    missed = "{} has no accepted delivery for {}. Ask the supplier, or `landing waive` the day.".format
    troubles: dict[str, Callable[[], str]] = {
        f"{d.id.version} {d.id.file}": partial(_rejection, ledger, d) for d in rejected
    }
    return troubles | {str(day): partial(missed, manifest.source, day) for day in missing_days(ledger, manifest)}


def _rejection(ledger: Ledger, delivery: Delivery) -> str:
    facts = ledger.judgement(delivery.id, delivery.judged_in).facts
    causes = "".join(f"\n{fact.name}: {fact.message}" for fact in facts if fact.status == "fail")
    return f"{delivery.id.source} rejected {delivery.id}.{causes}"


def _post(url: str, text: str) -> str | None:
    """Why it failed, if it did. The URL is a secret, and the library's own messages quote it."""
    message: dict[str, Any] = {
        "text": html.escape(text, quote=False),  # Slack reads <…> as a link or a mention, even with no markup.
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }
    try:
        status = requests.post(url, json=message, timeout=TIMEOUT_SECONDS, allow_redirects=False).status_code
    except (requests.RequestException, ValueError) as error:
        return f"the webhook could not be reached ({type(error).__name__})"
    return None if 200 <= status < 300 else f"the webhook answered {status}"
