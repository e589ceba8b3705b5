"""The acceptance report. It is made from the ledger and the manifests alone, so it shows no cell that they do not."""

import json
from datetime import date

import msgspec

from landing.errors import UsageError
from landing.ledger import Ledger
from landing.manifest import Manifests
from landing.report.model import build_model
from landing.report.pages import render_page
from landing.report.period import Period

__all__ = ["FORMS", "render"]

FORMS = ("html", "md", "json")


def render(
    ledger: Ledger,
    known: Manifests,
    form: str,
    since: date | None = None,
    until: date | None = None,
    *,
    names_others: bool = True,
) -> str:
    """Return the report on these sources. `since` and `until` are inclusive, and never narrow the verdict.

    With `names_others`, it says which of the lake's sources it does not cover.
    """
    if form not in FORMS:
        raise UsageError(f"A report has no form {form!r}. The forms are {', '.join(FORMS)}.")
    if since and until and since > until:
        raise UsageError(f"The report's period starts on {since}, after it ends on {until}.")
    model = build_model(ledger, known, Period(since, until))
    if not names_others:
        model["sources_not_covered"] = []
    if form == "json":
        # json's own indenting is slow, and msgspec's own encoder would leave direction marks unescaped.
        return msgspec.json.format(json.dumps(model), indent=2) + "\n"
    return render_page(model, form)
