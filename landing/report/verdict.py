"""The top of the report: the verdict, what needs action, and what is only worth noting."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from landing.facts.catalogue import in_order
from landing.facts.wording import count
from landing.report.history import Json

_BLOCKING_FIRST = ("failing", "rejected", "waiting")


def list_actions(sources: Mapping[str, Json], open_deliveries: Iterable[tuple[Json, bool]]) -> list[Json]:
    """`open_deliveries` are all that are rejected or waiting, each with whether it is in the period."""
    found = [_of_delivery(sources[told["source"]], told, in_period) for told, in_period in open_deliveries]
    for source in sources.values():
        if failed := [fact for fact in source["facts"] if fact["status"] == "fail"]:
            found.append(_action("failing", source, failed))
    return sorted(found, key=lambda action: _BLOCKING_FIRST.index(action["kind"]))


def _action(kind: str, source: Json, facts: list[Json]) -> Json:
    whole_source = {"file": None, "version": None, "day": None, "in_period": True}
    return {"kind": kind, "owner": source["owner"], "source": source["source"], "facts": facts} | whole_source


def _of_delivery(source: Json, delivery: Json, in_period: bool) -> Json:
    failed = [fact for fact in delivery["facts"] if fact["status"] == "fail"]
    action = _action(delivery["status"], source, failed or _why_it_waits(delivery["facts"]))
    return action | {key: delivery[key] for key in ("file", "version", "day")} | {"in_period": in_period}


def _why_it_waits(facts: Iterable[Json]) -> list[Json]:
    """The first skipped fact that has more to say than that it was not reached."""
    not_reached = in_order(())[0].message
    return [fact for fact in facts if fact["status"] == "skip" and fact["message"] != not_reached][:1]


def list_warnings(sources: Mapping[str, Json], deliveries: Iterable[Json]) -> list[Json]:
    """One for each source and fact, with the latest delivery as its example."""
    warned = defaultdict(list)
    for delivery in deliveries:
        if delivery["status"] == "accepted":
            for name in delivery["warned"]:
                warned[delivery["source"], name].append(delivery)
    found = [_shared_warning(sources[source], name, each) for (source, name), each in warned.items()]
    for source in sources.values():
        found += [_warning(source, fact) for fact in source["facts"] if fact["status"] == "warn"]
    return found


def _warning(source: Json, fact: Json) -> Json:
    whole_source = {"deliveries": 0, "file": None, "version": None}
    return {"owner": source["owner"], "source": source["source"], "fact": fact} | whole_source


def _shared_warning(source: Json, name: str, deliveries: Sequence[Json]) -> Json:
    latest = max(reversed(deliveries), key=lambda delivery: delivery["day"])
    fact = next(fact for fact in latest["facts"] if fact["name"] == name)
    return _warning(source, fact) | {
        "deliveries": len(deliveries),
        "file": latest["file"],
        "version": latest["version"],
    }


def give_verdict(totals: Json, actions: Sequence[Json], warnings: Sequence[Json], questions: Sequence[Json]) -> Json:
    kinds = {action["kind"] for action in actions}
    if kinds - {"waiting"}:
        state, headline = "fail", "Action needed"
    elif kinds:
        state, headline = "warn", "Not yet complete"
    elif "accepted" not in totals["statuses"]:
        state, headline = "skip", "Nothing to accept"
    elif warnings:
        state, headline = "warn", "Passed, with warnings"
    elif questions:
        state, headline = "pass", "Passed, with open questions"
    else:
        state, headline = "pass", "Passed"
    reasons = [*_what_stands_open(actions), _what_came(totals), *_what_to_note(warnings, questions)]
    return {"state": state, "headline": headline, "summary": " ".join(reasons)}


def _what_stands_open(actions: Sequence[Json]) -> Iterator[str]:
    for kind, one, many in (
        ("rejected", "delivery is rejected and not yet settled", "deliveries are rejected and not yet settled"),
        ("failing", "source fails a check", "sources fail a check"),
        ("waiting", "delivery is waiting to be loaded", "deliveries are waiting to be loaded"),
    ):
        if in_period := [action["in_period"] for action in actions if action["kind"] == kind]:
            outside = in_period.count(False)
            yield count(len(in_period), one, many) + (f" ({outside:,} outside this period)." if outside else ".")


def _what_came(totals: Json) -> str:
    if not totals["deliveries"]:
        return "There is no delivery to list."
    accepted = totals["statuses"].get("accepted", 0)
    others = [f"{number:,} {status}" for status, number in totals["statuses"].items() if status != "accepted"]
    said = f"{accepted:,} of {count(totals['deliveries'], 'delivery', 'deliveries')} accepted"
    return f"{said} ({', '.join(others)})." if others else f"{said}."


def _what_to_note(warnings: Sequence[Json], questions: Sequence[Json]) -> Iterator[str]:
    noted = [count(len(each), noun) for each, noun in ((warnings, "warning"), (questions, "open question")) if each]
    if noted:
        yield f"{' and '.join(noted)} to note."
