"""An S3 server of the tests' own on 127.0.0.1, and an environment in which no client can find another."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, suppress
from functools import cached_property
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import pytest

ACCESS_KEY, SECRET_KEY = "dummy-access-key", "dummy-secret-key"

_DEAF = socket.socket()
_DEAF.bind(("127.0.0.1", 0))
NOWHERE = f"http://127.0.0.1:{_DEAF.getsockname()[1]}"
"""A port that the tests hold and never listen on."""


def shut_out_aws():
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ |= dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"), os.devnull)
    os.environ |= {
        "AWS_ENDPOINT_URL": NOWHERE,
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": ",".join(filter(None, ("127.0.0.1", os.environ.get("no_proxy")))),
    }


class Server:
    def __init__(self, kind, port):
        self.kind, self.port, self.url = kind, port, f"http://127.0.0.1:{port}"

    @cached_property
    def client(self):
        """For what a supplier or an administrator does."""
        import boto3

        keys = {"aws_access_key_id": ACCESS_KEY, "aws_secret_access_key": SECRET_KEY}
        return boto3.Session(**keys).client("s3", endpoint_url=self.url)

    def new_bucket(self, *, versioned=False, locked=False):
        name = f"test-{uuid.uuid4().hex[:16]}"
        self.client.create_bucket(Bucket=name, **({"ObjectLockEnabledForBucket": True} if locked else {}))
        if versioned:
            self.client.put_bucket_versioning(Bucket=name, VersioningConfiguration={"Status": "Enabled"})
        return name

    def keys(self, bucket, prefix=""):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        return [found["Key"] for page in pages for found in page.get("Contents", ())]


@contextmanager
def serving(kind, folder):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command, settings = _minio(port, folder) if kind == "minio" else _moto(port)
    with (folder / "server.log").open("w") as log:
        process = subprocess.Popen(command, env=os.environ | settings, stdout=log, stderr=log)
    try:
        _await(process, port, "/minio/health/cluster" if kind == "minio" else "/", folder / "server.log")
        yield Server(kind, port)
    finally:
        process.kill()
        process.wait()


def _moto(port):
    return [sys.executable, str(Path(__file__).with_name("moto_server.py")), str(port)], {}


def _minio(port, folder):
    command = shlex.split(os.environ.get("MINIO_COMMAND") or "minio")
    if not shutil.which(command[0]):
        pytest.exit("MinIO is not on PATH. Put it there, or give the command that starts it in MINIO_COMMAND.", 4)
    settings = dict.fromkeys(("MINIO_UPDATE", "MINIO_CALLHOME_ENABLE", "MINIO_BROWSER"), "off")
    settings |= {"MINIO_ROOT_USER": ACCESS_KEY, "MINIO_ROOT_PASSWORD": SECRET_KEY, "HOME": str(folder)}
    settings["MINIO_KMS_SECRET_KEY"] = f"test-key:{'A' * 43}="
    return [*command, "server", "--address", f"127.0.0.1:{port}", str(folder / "data")], settings


def _await(process, port, path, log):
    for _ in range(1800):
        if process.poll() is not None:
            break
        with suppress(OSError, HTTPException):
            connection = HTTPConnection("127.0.0.1", port, timeout=10)
            connection.request("GET", path)
            if connection.getresponse().status == 200:
                return connection.close()
        time.sleep(0.1)
    pytest.fail(f"The S3 server did not start:\n{log.read_text()}")
