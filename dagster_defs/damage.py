"""What the last verification found in each source's bronze. It keeps the source red until those files change.

A run compares only names and sizes, so it would never see a changed byte itself.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import dagster as dg
from dagster._core.storage.asset_check_execution_record import AssetCheckExecutionRecordStatus as Status

from dagster_defs.findings import Finding
from dagster_defs.observations import LEDGER
from landing import LandingError, Project
from landing.scheduling import LISTED, PUBLISHED, digest_of, source_of

VERIFIED = dg.AssetCheckKey(LEDGER, "verified")
_KEY = "damage"


def state_of(project: Project, keys: Iterable[str]) -> str:
    """Return a text that changes when one of these files of the lake does."""
    with suppress(LandingError):
        return digest_of([entry and entry.fingerprint for entry in map(project.lake.stat, keys)])
    return "unreadable"


def damage_metadata(project: Project, findings: Sequence[Finding]) -> dict[str, dg.JsonMetadataValue]:
    """Return the metadata in which a verification keeps the first damaged files of each source."""
    found: dict[str, list[list[str]]] = defaultdict(list)
    for each in findings:
        if each.file.startswith(PUBLISHED) and len(files := found[source_of(each.file)]) < LISTED:
            files.append([each.file, state_of(project, [each.file]), each.message])
    return {_KEY: dg.MetadataValue.json({"lake": project.lake.location, "sources": found})} if found else {}


def last_metadata(instance: dg.DagsterInstance) -> Mapping[str, Any]:
    """Return the metadata of the last verification that finished."""
    ended = {Status.SUCCEEDED, Status.FAILED}
    records = instance.event_log_storage.get_asset_check_execution_history(VERIFIED, limit=1, status=ended)
    return getattr(records[0].evaluation, "metadata", {}) if records else {}


def damage_found(instance: dg.DagsterInstance, project: Project) -> dict[str, list[str]]:
    """Return, by source, what the last finished verification said of the files that have not changed since."""
    kept = last_metadata(instance).get(_KEY)
    if kept is None or kept.value["lake"] != project.lake.location:
        return {}
    return {
        source: [
            f"The last verification found fault with {file}. {message}"
            for file, state, message in files
            if state_of(project, [file]) == state
        ]
        for source, files in kept.value["sources"].items()
    }


def with_damage(standing_digest: str, damage: Sequence[str]) -> str:
    """Return a digest of a source that also changes when damage is found or repaired."""
    return digest_of([standing_digest, *damage]) if damage else standing_digest
