"""What every kind of storage does."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from vitrail.errors import UnavailableError

Given = TypeVar("Given")
Answer = TypeVar("Answer")


class Storage(ABC):
    """Every failure is an `UnavailableError` that names the location."""

    location: str

    @abstractmethod
    def read(self, name: str) -> bytes | None:
        """None if there is no such file."""

    @abstractmethod
    def size(self, name: str) -> int | None: ...

    @abstractmethod
    def write(self, name: str, content: bytes | Iterable[bytes]) -> None:
        """The file appears once it is whole, so nobody reads a part of it."""

    @abstractmethod
    def delete(self, name: str) -> None:
        """A file that is not there is no error."""

    @abstractmethod
    def remove_empty_folders(self) -> None: ...

    @abstractmethod
    def listing(self) -> Iterator[tuple[str, int]]:
        """Every file at any depth, with its size."""

    @abstractmethod
    def each(self, action: Callable[[Given], Answer], given: Iterable[Given]) -> list[Answer]:
        """Do something for many files, as many at once as suits this storage."""

    def _failure(self, verb: str, reason: str) -> UnavailableError:
        return UnavailableError("storage_failed", f"Cannot {verb} {self.location}: {reason.rstrip('. ')}.")
