"""What a source's raw and bronze hold, according to the ledger, as Dagster materializations."""

import dagster as dg

from dagster_defs.specs import column_metadata
from landing.bronze.layout import bronze_folder
from landing.pipeline.pending import Standing, digest_of


def raw_contents(key: dg.AssetKey, lake: str, standing: Standing) -> dg.MaterializeResult[None]:
    deliveries = standing.deliveries
    return dg.MaterializeResult(
        asset_key=key,
        data_version=dg.DataVersion(digest_of(f"{d.id} {d.raw.checksum}" for d in deliveries)),
        metadata={
            "path": dg.MetadataValue.path(f"{lake}/raw/{standing.manifest.source}/"),
            "deliveries": len(deliveries),
            "size_bytes": sum(d.raw.content.size_bytes for d in deliveries),
            "ledger_head": standing.head,
        },
    )


def bronze_contents(key: dg.AssetKey, lake: str, standing: Standing) -> dg.MaterializeResult[None]:
    manifest, accepted = standing.manifest, [d for d in standing.deliveries if d.status == "accepted"]
    held = (f"{d.bronze_key} {d.raw.checksum} {d.schema_version} {d.loaded_at}" for d in accepted)
    return dg.MaterializeResult(
        asset_key=key,
        data_version=dg.DataVersion(digest_of(held)),
        metadata={
            "path": dg.MetadataValue.path(f"{lake}/{bronze_folder(manifest)}"),
            "dagster/row_count": standing.source.rows_in_bronze,
            **column_metadata(manifest),
            "rows_quarantined": sum(d.rows.quarantined for d in accepted),
            "deliveries": len(accepted),
            "schema_version": manifest.version,
            "ledger_head": standing.head,
        },
    )


def is_news(contents: dg.MaterializeResult[None], instance: dg.DagsterInstance) -> bool:
    """Whether Dagster last saw something else. The change may be this run's, the CLI's or a crashed run's."""
    event = instance.get_latest_materialization_event(contents.asset_key) if contents.asset_key else None
    tags = event.asset_materialization.tags if event and event.asset_materialization else None
    return contents.data_version != dg.DataVersion((tags or {}).get("dagster/data_version") or digest_of(()))
