"""What can be done with either kind of replica: a store, or a PBF file."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, TypedDict

from . import _native
from ._arguments import Box, FilePath, Point, Polygon, Progress, choice, fields, point, retention, words
from .errors import UsageError


@dataclass(frozen=True)
class Updated:
    """What an update did, and where the replica stands now. A store with several sources has no sequence."""

    sequence: int | None
    timestamp: datetime | None
    diffs: int
    changes: int
    created: int
    modified: int
    deleted: int
    version_jumps: int


@dataclass(frozen=True)
class Status:
    """A replica's position beside its stream's head. `behind` counts diffs. What is not known is `None`."""

    server: str | None
    sequence: int | None
    timestamp: datetime | None
    head_sequence: int | None
    head_timestamp: datetime | None
    behind: int | None
    lag_seconds: int | None
    expires_in_seconds: int | None


class UpdateOptions(TypedDict, total=False):
    """The further keywords of `update`."""

    start: Point | None
    until: Point | None
    catch_up: str | Iterable[str]
    source: str | None
    bbox: Box | None
    polygon: Polygon | None
    strict: bool
    retain: timedelta | str | None
    cookie_jar: FilePath | None
    timeout: float
    retries: int
    progress: Progress | None


def update(
    path: FilePath,
    server: FilePath | None = None,
    *,
    start: Point | None = None,
    until: Point | None = None,
    catch_up: str | Iterable[str] = (),
    source: str | None = None,
    bbox: Box | None = None,
    polygon: Polygon | None = None,
    strict: bool = False,
    rebase: bool = False,
    retain: timedelta | str | None = None,
    cookie_jar: FilePath | None = None,
    timeout: float = 60,
    retries: int = 5,
    progress: Progress | None = None,
) -> Updated:
    """Bring a PBF file or a store up to date, in place.

    `server` is a URL or a folder, and by default the stream that the replica names. Each keyword means what the
    option of that name does for `osmtide update`; `start` is its "from", and `cookie_jar` its "cookie". After an error
    or Ctrl-C the replica is sound at some earlier diff.

    >>> osmtide.update("examples/town.osm.pbf", "examples/stream", until=101).diffs
    1
    """
    if retries < 0:
        raise UsageError("retries must not be negative")
    options = {
        "server": None if server is None else os.fspath(server),
        "start": point(start),
        "until": point(until),
        "catch_up": words(catch_up),
        "source": source,
        "choice": choice(bbox=bbox, polygon=polygon),
        "strict": strict,
        "rebase": rebase,
        "retain": retention(retain),
        "cookie_jar": cookie_jar,
        "timeout": timeout,
        "retries": retries,
    }
    return Updated(**fields(_native.update(path, options, progress)))


def status(path: FilePath, server: FilePath | None = None, *, offline: bool = False) -> Status:
    """Where a replica stands, and how far it is behind its stream. With `offline` it asks no server.

    >>> osmtide.status("examples/town.osm.pbf", "examples/stream").behind
    3
    """
    return Status(**fields(_native.status(path, None if server is None else os.fspath(server), offline)))


def ledger(path: FilePath) -> list[dict[str, Any]]:
    """What went into a replica, oldest first, with the fields of `osmtide ledger`.

    >>> [entry["sequence"] for entry in osmtide.ledger("town.tide") if entry["kind"] == "diff"]
    [101, 102, 103]
    """
    return [fields(entry) for entry in _native.ledger(path)]


def verify(path: FilePath, *, progress: Progress | None = None) -> int:
    """Check a replica and its ledger in full, and give the number of its objects. A fault is a `DamageError`.

    >>> osmtide.verify("town.tide") == sum(1 for _ in store.view().objects())
    True
    """
    return _native.verify(path, progress)
