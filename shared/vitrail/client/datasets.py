"""Data sets for training."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal

from vitrail.client.part import Part
from vitrail.client.record import Record
from vitrail.client.saving import Location
from vitrail.errors import BusyError, ConflictError, NotFoundError, UnavailableError

if TYPE_CHECKING:
    from vitrail.client.dataset_folder import DatasetFolder

DATASET_TYPES = ("webdataset", "imagefolder")

_SECONDS_BEFORE_RETRIES = (0.2, 2, 10)


class LeftOut(Record):
    flagged: int
    unchecked: int
    leaked: int
    unkept: int
    duplicates: int


class DatasetFile(Record):
    name: str
    first: int
    samples: int
    unpack: bool


class Dataset(Record):
    id: int
    state: Literal["preparing", "ready", "failed"]
    stage: str | None
    error: dict[str, str] | None
    request: dict[str, Any]
    samples: int
    splits: dict[str, int]
    left_out: LeftOut
    pending: int
    caption: str | None
    columns: dict[str, str]
    fingerprint: str
    files: list[DatasetFile]


class Datasets(Part):
    def prepare(self, *, timeout: float | None = None, **fields: Any) -> Dataset:
        """Choose the samples and wait until that is done. Nothing is written."""
        dataset = Dataset(self.api.post("/datasets", _given(fields)))
        if dataset.state == "preparing":
            with self.reporter.progress("Preparing") as update:
                updates = self._follow(f"/datasets/{dataset.id}", dataset, self._is_being_prepared, timeout)
                for dataset in updates:
                    update(0, detail=dataset.stage or "")
        if dataset.state == "failed":
            self.forget(dataset.id)
            raise ConflictError(**dataset["error"])
        return dataset

    def get(self, dataset_id: int) -> Dataset:
        return Dataset(self.api.get(f"/datasets/{dataset_id}"))

    def forget(self, dataset_id: int) -> None:
        with suppress(NotFoundError):
            self.api.delete(f"/datasets/{dataset_id}")

    def write(
        self, out: Location, *, overwrite: bool = False, timeout: float | None = None, **fields: Any
    ) -> Dataset:
        """Write to a folder or to `s3://BUCKET/PREFIX`. The same call resumes an interrupted one."""
        from vitrail.client.dataset_folder import DatasetFolder

        folder, options = DatasetFolder(os.fspath(out)), json.loads(json.dumps(_given(fields)))
        dataset = None if overwrite else self._interrupted(folder.manifest(), options)
        dataset = dataset or self.prepare(timeout=timeout, **fields)
        earlier = folder.manifest()
        if earlier and (earlier["fingerprint"] != dataset.fingerprint or (overwrite and earlier["finished"])):
            if not overwrite:
                self.forget(dataset.id)
                raise ConflictError(
                    "other_export",
                    f"{folder.location} holds {'an' if earlier['finished'] else 'part of an'} export with "
                    "other samples or options. Name another folder, or replace it with --overwrite.",
                )
            folder.clear(earlier)
            earlier = None
        manifest = {name: dataset[name] for name in ("id", "fingerprint", "samples", "splits", "left_out")}
        manifest |= {
            "options": options,
            "finished": False,
            "bytes": earlier.get("bytes", {}) if earlier else {},
        }
        folder.write_manifest(manifest)
        self._fill(folder, dataset, manifest["bytes"])
        folder.write_manifest(manifest | {"finished": True, "bytes": folder.contents()[0]})
        self.forget(dataset.id)
        return dataset

    def _is_being_prepared(self, dataset: Dataset) -> bool:
        if dataset.state == "preparing" and not self.api.get("/status")["workers"]:
            raise UnavailableError("no_workers", "A worker must prepare this data set, and none is running.")
        return dataset.state == "preparing"

    def _interrupted(self, earlier: dict[str, Any] | None, options: dict[str, Any]) -> Dataset | None:
        """It goes on with the samples that it began with, whatever has been added since."""
        if earlier and not earlier["finished"] and earlier["options"] == options:
            with suppress(NotFoundError):
                if (dataset := self.get(earlier["id"])).fingerprint == earlier["fingerprint"]:
                    return dataset
        return None

    def _fill(self, folder: "DatasetFolder", dataset: Dataset, whole_sizes: dict[str, int]) -> None:
        """A file appears only once it is whole, so those that are there are done."""
        sizes, numbers = folder.contents()

        def is_there(file: DatasetFile) -> bool:
            if file.unpack:
                return numbers.issuperset(range(file.first, file.first + file.samples))
            return file.name in sizes and sizes[file.name] == whole_sizes.get(file.name, sizes[file.name])

        files = dataset.files
        missing = [file for file in files if not is_there(file)]
        if done := len(files) - len(missing):
            self.reporter.note(f"{done:,} of {len(files):,} files are already there.")
        with self.reporter.progress("Files", len(files)) as update:
            for count, file in enumerate(missing, done):
                update(count, detail=file.name)
                if (folder.manifest() or {}).get("fingerprint") != dataset.fingerprint:
                    raise ConflictError(
                        "other_export", f"Another export has begun to write to {folder.location}."
                    )
                self._copy(dataset, file, folder.unpack if file.unpack else folder.write)

    def _copy(self, dataset: Dataset, file: DatasetFile, write: Callable[..., None]) -> None:
        """A download that breaks off cannot say why. Asking again gets either the file or the reason."""
        path = f"/datasets/{dataset.id}/files/{file.name}"
        for seconds in _SECONDS_BEFORE_RETRIES:
            try:
                return write(file.name, self.api.download(path))
            except (BusyError, UnavailableError) as error:
                if error.code == "storage_failed":
                    raise
                time.sleep(seconds)
        return write(file.name, self.api.download(path))


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value for name, value in fields.items() if value is not False and value not in (None, (), [])
    }
