"""A data set's files, made as they are read."""

import io
import json
import tarfile
import zipfile
from collections.abc import Iterable, Iterator

from pydantic_core import to_json

from vitrail.context import Context
from vitrail.datasets import actions
from vitrail.datasets.models import Dataset, DatasetFile
from vitrail.datasets.records import Records, Sample, changed
from vitrail.errors import ConflictError, NotFoundError
from vitrail.kept import files as kept_files
from vitrail.store.catalog.kept_images import KeptImage
from vitrail.store.datasets import datasets
from vitrail.tables import jsonl_chunks, parquet_chunks
from vitrail.vision.decode import copying

_CHUNK_BYTES = 2**20
_BYTES_READ_AT_ONCE = 8 * 2**20


def one_file(context: Context, dataset_id: int, name: str) -> Iterator[bytes]:
    dataset = _ready(context, dataset_id)
    if not (file := next((file for file in dataset.files if file.name == name), None)):
        raise NotFoundError("no_such_file", f"Data set {dataset_id} has no file {name}.")
    Records(context, dataset).require_intact(file.numbers)
    return _chunks(context, dataset, file)


def as_zip(context: Context, dataset_id: int) -> Iterator[bytes]:
    """The whole data set in one download."""
    dataset = _ready(context, dataset_id)
    Records(context, dataset).require_intact(range(dataset.samples))
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for file in dataset.files:
            folder = file.name[: file.name.rfind("/") + 1]
            members: Iterable[tuple[str, Iterable[bytes]]] = (
                ((folder + name, [content]) for name, content in _members(context, dataset, file))
                if file.unpack
                else [(file.name, _chunks(context, dataset, file))]
            )
            for name, chunks in members:
                with archive.open(name, "w", force_zip64=not file.unpack) as member:
                    for chunk in chunks:
                        member.write(chunk)
                        yield pipe.take()
    yield pipe.take()


def _ready(context: Context, dataset_id: int) -> Dataset:
    dataset = actions.get(context, dataset_id)
    if dataset.state != "ready":
        raise ConflictError(
            "dataset_not_ready", f"Data set {dataset_id} is not ready: it is {dataset.state}."
        )
    with context.database.transaction() as cursor:
        datasets.touch(cursor, dataset_id)
    return dataset


def _chunks(context: Context, dataset: Dataset, file: DatasetFile) -> Iterator[bytes]:
    records = Records(context, dataset)
    if file.name.endswith(".tar"):
        return _tar(_members(context, dataset, file))
    if file.name.endswith(".jsonl"):
        lines = (
            {"file_name": one.file_name} | records.flat(one.record) for one in records.each(file.numbers)
        )
        return jsonl_chunks(lines)
    if file.name.endswith(".parquet"):
        import pyarrow as pa

        types = {
            name: pa.list_(pa.string()) if kind == "list" else kind for name, kind in records.types.items()
        }
        return parquet_chunks(
            pa.schema(types), (records.flat(one.record) for one in records.each(file.numbers))
        )
    counts = {
        "count": file.samples,
        "successes": file.samples,
        "failed_to_download": 0,
        "failed_to_resize": 0,
    }
    return iter([json.dumps(counts | {"status_dict": {"success": file.samples}}, indent=4).encode()])


def _members(context: Context, dataset: Dataset, file: DatasetFile) -> Iterator[tuple[str, bytes]]:
    storage = kept_files.storage_of(context)
    for batch in _batches(Records(context, dataset).each(file.numbers)):
        wanted = {row.image_id: KeptImage(row.name, row.bytes, row.kept_size) for row, *_ in batch}
        if len(found := kept_files.read(context, storage, wanted)) < len(wanted):
            raise changed()
        for row, record, file_name in batch:
            content = found[row.image_id]
            if row.size < row.kept_size:
                content = copying.copy_of(content, row.size).content
            elif row.size == copying.ORIGINAL and not file.unpack:
                content = copying.as_jpeg(content)
            yield file_name, content
            if not file.unpack:
                yield f"{record['key']}.json", to_json(record)
                yield f"{record['key']}.txt", record["caption"].encode()


def _batches(samples: Iterable[Sample]) -> Iterator[list[Sample]]:
    batch, size = [], 0
    for sample in samples:
        batch.append(sample)
        if (size := size + sample.row.bytes) >= _BYTES_READ_AT_ONCE:
            yield batch
            batch, size = [], 0
    yield batch


def _tar(members: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
    """It holds no dates, so the same samples give the same bytes."""
    chunk = bytearray()
    for name, content in members:
        header = tarfile.TarInfo(name)
        header.size = len(content)
        chunk += header.tobuf(tarfile.GNU_FORMAT, "utf-8")
        chunk += content
        chunk += bytes(-len(content) % tarfile.BLOCKSIZE)
        if len(chunk) >= _CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk) + bytes(2 * tarfile.BLOCKSIZE)


class _Pipe(io.BytesIO):
    """A file that cannot seek, so that `zipfile` writes straight ahead."""

    def tell(self) -> int:
        raise io.UnsupportedOperation

    def take(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written
