import pytest

from landing.storage import open_store


@pytest.fixture(params=["local", *(pytest.param(kind, marks=pytest.mark.s3) for kind in ("s3", "s3-versioned"))])
def store(request, tmp_path):
    """The plain bucket is used whole, the versioned one under a prefix."""
    if request.param == "local":
        return open_store(tmp_path / "lake")
    versioned = request.param == "s3-versioned"
    bucket = request.getfixturevalue("s3").new_bucket(versioned=versioned)
    return open_store(f"s3://{bucket}/the lake/x" if versioned else f"s3://{bucket}")
