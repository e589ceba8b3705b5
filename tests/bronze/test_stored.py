import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from landing.bronze.stored import read_rows
from landing.storage import LocalStore
from tests.manifests import col, manifest
from tests.memory import with_peak_bytes


def test_rows_are_read_back_without_holding_the_file_in_memory(tmp_path):
    numbers = np.random.default_rng(1).integers(1 << 62, size=400_000)
    pq.write_table(pa.table({"n": numbers, "_source_line": numbers}), tmp_path / "a.parquet", row_group_size=10_000)
    pieces = read_rows(LocalStore(tmp_path), "a.parquet", manifest([col("n", "int")]), ["n"], 25_000)
    sizes, peak_bytes = with_peak_bytes(lambda: [*map(len, pieces)])
    assert sizes == [25_000] * 16
    assert peak_bytes < (tmp_path / "a.parquet").stat().st_size / 4
