"""Files in a folder or in an S3 bucket, behind one interface. Names are relative, with `/` between parts."""

from pathlib import Path

from vitrail.errors import InputError
from vitrail.storage.base import Storage
from vitrail.storage.folder import Folder

__all__ = ["Storage", "open_storage"]


def open_storage(location: str) -> Storage:
    """`location` is a folder or `s3://BUCKET/PREFIX`. Nothing is read or written yet."""
    if location.startswith("s3://"):
        from vitrail.storage.bucket import Bucket

        return Bucket(location)
    if "://" in location or location.startswith("s3:/"):
        raise InputError("bad_storage", "Name a folder, or a bucket as s3://BUCKET/PREFIX.")
    return Folder(Path(location).expanduser().absolute())
