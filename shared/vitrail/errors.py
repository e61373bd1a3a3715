"""Failures that a person can act on. Each has a stable code and a message that names the cause."""


class VitrailError(Exception):
    """The root of every failure that Vitrail explains to its user."""

    def __init__(self, code: str, message: str, *, to_remove: int | None = None) -> None:
        """`to_remove` is the number of URLs that a confirmation would let go."""
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.to_remove = to_remove

    def __str__(self) -> str:
        return self.message


class InputError(VitrailError, ValueError):
    """What the user gave cannot be used."""


class FieldError(InputError):
    """One field of a request is wrong. The message starts with its name, for which a page puts its label."""

    def __init__(self, field: str, reason: str) -> None:
        joint = " " if reason.startswith(("must ", "is ")) else ": "
        super().__init__("bad_request", f"{field}{joint}{reason}.")
        self.field = field


class TooLargeError(InputError):
    """The input is past a stated limit."""


class NotFoundError(VitrailError):
    """The thing asked for does not exist, or no longer does."""


class ConflictError(VitrailError):
    """The request is well formed but does not fit the present state."""


class BusyError(VitrailError):
    """The same request will work a little later."""


class UnavailableError(VitrailError):
    """Something that Vitrail depends on is down."""
