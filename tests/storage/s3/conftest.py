import pytest

from landing.storage import open_store


@pytest.fixture
def bucket(s3):
    return s3.new_bucket(versioned=True)


@pytest.fixture
def store(proxy, bucket):
    return open_store(f"s3://{bucket}")
