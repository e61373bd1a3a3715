"""Downloading a model, verifying it, and building its graphs. Each happens once on a machine."""

import fcntl
import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import huggingface_hub
import humanize
from huggingface_hub.errors import LocalEntryNotFoundError
from platformdirs import user_cache_path

from vitrail.errors import InputError, UnavailableError
from vitrail.settings import DEFAULT_SUBJECT_MODEL
from vitrail.vision.subject import encoder, runtime, towers
from vitrail.vision.subject.checkpoint import FILES, Checkpoint, bad_model, read_config

Note = Callable[[str], None]

_DEFAULT_REVISION = "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
_DEFAULT_DIGESTS = {
    "config.json": "fe8b5fe6d5734360678fd71c11c21e1ea3364bd8598d34295d9206335973ffd7",
    "tokenizer.json": "cb9140fae3ac5122c972d37adf83e1248471a38147ad76f8215c8872c6fd8322",
    "tokenizer_config.json": "14afe629fe4959b9e0d51e1852b8d9f7ad074f90a1a7125a4fcdd17f06e78fc8",
    "model.safetensors": "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
}
_RECIPE = 1  # Raise it when `towers` or `encoder` change the keys. Images then get new ones.


class ModelFiles(NamedTuple):
    checkpoint: Checkpoint
    graphs: Path
    fingerprint: str
    """Equal for models that give the same keys, whatever they are named and wherever they lie."""
    is_default: bool


def prepare(name: str, note: Note, *, accelerated: bool) -> ModelFiles:
    """`name` is a folder, or a Hugging Face name with an optional `@REVISION`."""
    cache = user_cache_path("vitrail") / "subject"
    try:
        with _locked(cache):
            if (folder := Path(name).expanduser()).is_dir():
                checkpoint, digests = Checkpoint(folder), _digests(folder, cache)
            else:
                folder, digests = _from_hub(name, cache, note)
                checkpoint = Checkpoint(folder)
            decisive = f"{_RECIPE} {digests['model.safetensors']} {checkpoint.config.model_dump_json()}"
            fingerprint = hashlib.sha256(decisive.encode()).hexdigest()[:16]
            _build(checkpoint, cache / fingerprint, note, accelerated and bool(runtime.accelerator()))
    except OSError as error:
        raise UnavailableError(
            "no_model", f"The model {name} could not be stored or read: {error}"
        ) from error
    is_default = digests["model.safetensors"] == _DEFAULT_DIGESTS["model.safetensors"]
    return ModelFiles(checkpoint, cache / fingerprint, fingerprint, is_default)


def _from_hub(name: str, cache: Path, note: Note) -> tuple[Path, dict[str, str]]:
    """The hub is asked only for what is missing or damaged, so a model stays at its first revision."""
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]+(@[\w./-]+)?", name):
        raise InputError("bad_model", f"VITRAIL_SUBJECT_MODEL is no folder and no Hugging Face name: {name}")
    repository, _, revision = name.partition("@")
    pinned = name == DEFAULT_SUBJECT_MODEL
    revision = _DEFAULT_REVISION if pinned else revision or "main"
    folder = None
    with suppress(LocalEntryNotFoundError):
        found = huggingface_hub.snapshot_download(
            repository, revision=revision, allow_patterns=list(FILES), local_files_only=True
        )
        folder = Path(found)
    if not (folder and all((folder / file).is_file() for file in FILES)):
        folder = _download(repository, revision, FILES, note)
    if damaged := _damaged(folder, cache, pinned):
        note(f"The model's {damaged[0]} does not match its checksum.")
        folder = _download(repository, folder.name, damaged, note, force=True)
    if damaged := _damaged(folder, cache, pinned):
        raise UnavailableError("no_model", f"The {damaged[0]} of {name} came with a wrong checksum again.")
    return folder, _digests(folder, cache)


def _download(
    repository: str, revision: str, files: tuple[str, ...], note: Note, *, force: bool = False
) -> Path:
    try:
        # A model of another kind is refused before its weights are fetched.
        folder = Path(huggingface_hub.hf_hub_download(repository, "config.json", revision=revision)).parent
        if not force:
            read_config(folder)
        urls = [huggingface_hub.hf_hub_url(repository, file, revision=folder.name) for file in files]
        size = sum(huggingface_hub.get_hf_file_metadata(url).size or 0 for url in urls)
        note(f"Downloading the model {repository} ({humanize.naturalsize(size)}, first run only)...")
        for file in files:
            huggingface_hub.hf_hub_download(repository, file, revision=folder.name, force_download=force)
    except InputError:
        raise
    except Exception as error:  # The hub lets the errors of its HTTP library through.
        reason = " ".join(str(error).split())[:300].rstrip(".")
        raise UnavailableError(
            "no_model",
            f"VITRAIL_SUBJECT_MODEL names no folder, and {repository} could not be downloaded from "
            f"Hugging Face: {reason}. Check the name and the network.",
        ) from error
    return folder


def _damaged(folder: Path, cache: Path, pinned: bool) -> tuple[str, ...]:
    """The hub's cache names each large file after the SHA-256 that the hub gave for it."""
    links = {file: (folder / file).readlink().name for file in FILES if (folder / file).is_symlink()}
    expected = _DEFAULT_DIGESTS if pinned else {file: link for file, link in links.items() if len(link) == 64}
    digests = _digests(folder, cache)
    return tuple(file for file in expected if digests[file] != expected[file])


def _digests(folder: Path, cache: Path) -> dict[str, str]:
    """Reading the weights takes seconds, so the result is kept for as long as the files stay untouched."""
    states = [
        (path.resolve(), path.stat().st_size, path.stat().st_ctime_ns) for path in map(folder.joinpath, FILES)
    ]
    record = cache / f"digests-{hashlib.sha256(repr(states).encode()).hexdigest()[:16]}.json"
    with suppress(FileNotFoundError, ValueError):
        return dict(json.loads(record.read_bytes()))
    digests = {}
    for file in FILES:
        with (folder / file).open("rb") as content:
            digests[file] = hashlib.file_digest(content, "sha256").hexdigest()
    with suppress(OSError):  # A container may hold the model on a read-only disk.
        record.write_text(json.dumps(digests))
    return digests


def _build(checkpoint: Checkpoint, folder: Path, note: Note, accelerated: bool) -> None:
    wanted = {encoder.IMAGE_TOWER: towers.write_image_tower, encoder.TEXT_TOWER: towers.write_text_tower}
    if accelerated:
        wanted[encoder.EXACT_IMAGE_TOWER] = towers.write_image_tower
    missing = {name: write for name, write in wanted.items() if not (folder / name).exists()}
    if missing:
        note("Preparing the model (first run only)...")
    for name, write in missing.items():
        shutil.rmtree(draft := folder / "draft", ignore_errors=True)
        draft.mkdir(parents=True)
        try:
            write(checkpoint, draft / name, quantized=name != encoder.EXACT_IMAGE_TOWER)
        except InputError:
            raise
        except ValueError as error:
            raise bad_model(checkpoint.folder, f"its weights do not fit together ({error})") from None
        # The graph moves last, so that one that is there is whole.
        for file in sorted(draft.iterdir(), key=lambda file: file.name == name):
            file.replace(folder / file.name)
        draft.rmdir()


@contextmanager
def _locked(cache: Path) -> Iterator[None]:
    cache.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(cache, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
