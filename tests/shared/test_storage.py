"""A folder and a bucket behave alike."""

import pytest

from vitrail import disk
from vitrail.errors import InputError, UnavailableError
from vitrail.storage import open_storage
from vitrail.storage.bucket import check_keys


@pytest.fixture(params=["folder", "bucket"])
def storage(request, tmp_path):
    root = request.getfixturevalue("bucket").url if request.param == "bucket" else tmp_path
    return open_storage(f"{root}/some/where")


def test_files_are_written_listed_read_and_deleted(storage):
    assert (storage.read("a/b.gz"), storage.size("a/b.gz"), dict(storage.listing())) == (None, None, {})
    large = bytes(range(256)) * 50_000  # It is uploaded in parts.
    storage.write("a/b.gz", [b"one", b"two"])
    storage.write("ü +%.tar", large)
    assert dict(storage.listing()) == {"a/b.gz": 6, "ü +%.tar": len(large)}
    assert storage.each(storage.read, ["a/b.gz", "ü +%.tar"]) == [b"onetwo", large]
    storage.delete("a/b.gz")
    storage.delete("a/b.gz")
    assert (storage.size("a/b.gz"), list(dict(storage.listing()))) == (None, ["ü +%.tar"])


def test_a_write_that_breaks_off_leaves_the_earlier_file(storage):
    def chunks():
        yield bytes(6 * 2**20)
        raise UnavailableError("connection_failed", "The server has gone.")

    storage.write("a", b"old")
    with pytest.raises(UnavailableError, match="The server has gone"):
        storage.write("a", chunks())
    assert dict(storage.listing()) == {"a": 3}


def test_only_aws_itself_may_be_used_without_keys(monkeypatch):
    monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
    check_keys(None)
    with pytest.raises(InputError, match="AWS_ACCESS_KEY_ID"):
        check_keys("http://127.0.0.1:9000")


def test_a_folder_stops_at_the_reserve_and_keeps_the_earlier_file(tmp_path, monkeypatch):
    open_storage(str(tmp_path)).write("a", [b"old"])
    monkeypatch.setattr(disk, "room", lambda _: 5)
    with pytest.raises(UnavailableError, match="its disk is full"):
        open_storage(str(tmp_path)).write("a", [b"new", b"too much"])
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a": b"old"}


def test_a_wrong_key_is_explained(bucket, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "another-secret")
    with pytest.raises(UnavailableError, match=f"Cannot write to {bucket.url}") as raised:
        open_storage(bucket.url).write("a", b"a")
    assert "another-secret" not in str(raised.value)


@pytest.mark.parametrize("location", ["s3://", "s3://key:secret@bucket", "s3:/bucket", "gs://bucket"])
def test_other_addresses_are_refused(location):
    with pytest.raises(InputError, match="s3://BUCKET/PREFIX"):
        open_storage(location)
