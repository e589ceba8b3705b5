"""Memory for one large object, and requests for many small ones: `python -m tests.s3.measure large|many [minio]`."""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from landing.storage import open_store, replace
from tests.manifests import col, manifest_text
from tests.s3.proxy import proxying
from tests.s3.servers import serving, shut_out_aws

LARGE_BYTES = 2_000_000_000
MANY = 2500


def landing(folder, *arguments):
    """Its JSON, and its peak resident memory in MiB. This process stays small, since a child starts at its size."""
    command = [str(Path(sys.executable).with_name("landing")), *arguments, "--json"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
        printed = json.loads(process.stdout.read())
        peak_kib = os.wait4(process.pid, 0)[2].ru_maxrss
    assert printed["ok"], printed
    return printed, peak_kib >> 10


def large(server, folder, inbox):
    rows = size_bytes = 0
    with closing(inbox.begin("feed/large.csv")) as upload:
        upload.write(b"id,text\n")
        while size_bytes < LARGE_BYTES:
            lines = (b"%d,%s\n" % (row, os.urandom(48).hex().encode()) for row in range(rows, rows + 10_000))
            upload.write(data := b"".join(lines))
            rows, size_bytes = rows + 10_000, size_bytes + len(data)
        upload.create()
    ran, peak_mib = landing(folder, "run")
    assert ran["deliveries"][0]["rows"]["bronze"] == rows
    print(f"run: {size_bytes:,} bytes, {rows:,} rows, peak {peak_mib} MiB")
    print(f"verify: peak {landing(folder, 'verify')[1]} MiB")


def many(server, folder, inbox):
    names = [f"feed/{number} a+b 数据 é.csv" for number in range(MANY)]
    for number, name in enumerate(names):
        replace(inbox, name, b"id,text\n%d,x\n" % number)
    with proxying(server) as proxy:
        os.environ["AWS_ENDPOINT_URL"] = proxy.url
        for label, expected in (("first run", names), ("idle run", [])):
            assert sorted(d["file"] for d in landing(folder, "run")[0]["deliveries"]) == sorted(expected)
            requests = Counter(proxy.operations())
            print(f"{label}: {len(expected):,} deliveries, {requests.total():,} requests {dict(requests)}")
    import pyarrow.fs
    import pyarrow.parquet as pq

    files = pyarrow.fs.S3FileSystem(endpoint_override=server.url, region="us-east-1")
    bronze = os.environ["LANDING_LAKE"].removeprefix("s3://") + "/bronze/feed/v1"
    assert sorted(pq.read_table(bronze, filesystem=files, columns=["id"])["id"].to_pylist()) == [*range(MANY)]
    print("pyarrow: each row once")


def main(case, kind="moto"):
    shut_out_aws()
    with tempfile.TemporaryDirectory() as name, serving(kind, folder := Path(name)) as server:
        inbox, lake = (f"s3://{server.new_bucket()}/{place}" for place in ("inbox", "lake"))
        os.environ |= {"AWS_ENDPOINT_URL": server.url, "LANDING_INBOX": inbox, "LANDING_LAKE": lake}
        (folder / "manifests").mkdir()
        (folder / "manifests/feed.yaml").write_text(manifest_text([col("id", "int"), col("text")]))
        {"large": large, "many": many}[case](server, folder, open_store(inbox))


if __name__ == "__main__":
    main(*sys.argv[1:])
