"""What a source's raw and bronze hold, according to the ledger, as Dagster materializations."""

from collections.abc import Iterable

import dagster as dg
import xxhash

from dagster_defs.specs import column_schema
from landing import Manifest, Outcome
from landing.bronze.layout import bronze_folder


def raw_contents(key: dg.AssetKey, lake: str, status: Outcome) -> dg.MaterializeResult[None]:
    return dg.MaterializeResult(
        asset_key=key,
        data_version=_version(f"{d.file} {d.version} {d.checksum}" for d in status.deliveries),
        metadata={
            "path": dg.MetadataValue.path(f"{lake}/raw/{status.sources[0].source}/"),
            "deliveries": len(status.deliveries),
            "size_bytes": sum(d.size_bytes for d in status.deliveries),
            "ledger_head": status.head,
        },
    )


def bronze_contents(key: dg.AssetKey, lake: str, status: Outcome, manifest: Manifest) -> dg.MaterializeResult[None]:
    accepted = [d for d in status.deliveries if d.status == "accepted"]
    return dg.MaterializeResult(
        asset_key=key,
        data_version=_version(f"{d.bronze_path} {d.checksum} {d.schema_version} {d.loaded_at}" for d in accepted),
        metadata={
            "path": dg.MetadataValue.path(f"{lake}/{bronze_folder(manifest)}"),
            "dagster/row_count": status.sources[0].rows_in_bronze,
            "dagster/column_schema": column_schema(manifest),
            "rows_quarantined": sum(d.rows.quarantined for d in accepted),
            "deliveries": len(accepted),
            "schema_version": manifest.version,
            "ledger_head": status.head,
        },
    )


def is_news(contents: dg.MaterializeResult[None], instance: dg.DagsterInstance) -> bool:
    """Whether Dagster last saw something else. The change may be this run's, the CLI's or a crashed run's."""
    event = instance.get_latest_materialization_event(contents.asset_key) if contents.asset_key else None
    tags = event.asset_materialization.tags if event and event.asset_materialization else None
    seen = dg.DataVersion(tags["dagster/data_version"]) if tags and "dagster/data_version" in tags else _version(())
    return contents.data_version != seen


def _version(deliveries: Iterable[str]) -> dg.DataVersion:
    return dg.DataVersion(xxhash.xxh3_128_hexdigest("\n".join(deliveries).encode()))
