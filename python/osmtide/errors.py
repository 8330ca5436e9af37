"""What can go wrong. Each kind of error is a class."""


class Error(Exception):
    """Any failure of osmtide. `message` names the cause, and `hint` says what to do next, where that is known.

    >>> try:
    ...     osmtide.Store("examples/town.osm")
    ... except osmtide.Error as error:
    ...     print(type(error).__name__, error.hint)
    InputError make one with `osmtide import FILE STORE`
    """

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


class UsageError(Error, ValueError):
    """The request contradicts itself or the replica."""


class InputError(Error):
    """A local file is malformed, unsorted or of the wrong kind."""


class GeometryError(InputError, AttributeError):
    """An object has no geometry. It is an `AttributeError`, so that `hasattr(obj, "__geo_interface__")` is false."""


class LimitError(Error):
    """The input is past one of the stated limits."""


class IoError(Error, OSError):
    """A local read or write failed."""


class NotFoundError(IoError, FileNotFoundError):
    """A local file is not there."""


class TemporaryError(Error):
    """The same request may succeed later, with nobody stepping in."""


class NetworkError(TemporaryError):
    """The network or the server failed."""


class MissingError(TemporaryError):
    """The stream lacks a file that it should have."""


class UnreadableError(TemporaryError):
    """The stream served a file that cannot be read."""


class StreamBehindError(TemporaryError):
    """The stream has not yet reached the replica, or the point that was asked for."""


class LockedError(TemporaryError):
    """Another process or thread holds the lock."""


class NoStreamError(Error):
    """There is no usable stream at the URL."""


class AuthenticationError(Error):
    """The server wants credentials."""


class ExpiredError(Error):
    """What is needed is no longer kept."""


class PositionError(Error):
    """The replica's position does not fit the stream."""


class DamageError(Error):
    """A replica or its ledger is damaged, or the two disagree."""


class DatabaseError(Error):
    """A database lacks something that is needed, or refuses a statement."""


class VersionJumpError(Error):
    """A version was skipped where every version is required."""


class ReplaceError(Error):
    """A change file cannot express the step, because a version would fall."""


class GateError(Error):
    """A build failed a check."""


class CancelledError(Error):
    """The work was interrupted earlier, and cannot go on."""


class InternalError(Error):
    """A bug in osmtide."""
