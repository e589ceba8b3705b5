"""A prefix in an S3 bucket as a store."""

from landing.storage.s3.bucket import Bucket
from landing.storage.s3.settings import Settings, parse_url
from landing.storage.s3.store import S3Store

__all__ = ["Bucket", "S3Store", "Settings", "parse_url"]
