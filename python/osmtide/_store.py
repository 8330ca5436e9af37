"""One file with every object and its indexes, which is updated in place."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _native, _replica
from ._arguments import FilePath, Point, Progress, point, retention
from ._follow import Step, steps
from ._native import Change
from ._replica import Status, Updated, UpdateOptions
from ._view import View
from .errors import UsageError

if TYPE_CHECKING:
    from typing_extensions import Unpack


def import_file(
    file: FilePath | Iterable[FilePath],
    store: FilePath,
    *,
    overwrite: bool = False,
    retain: timedelta | str | None = None,
    progress: Progress | None = None,
) -> Store:
    """Make a store from an OSM file or its URL, or from several, each of which then follows its own stream.

    `retain` is how long past revisions stay readable: a week by default, or "forever".

    >>> osmtide.import_file("examples/town.osm.pbf", "new.tide").view().sequence
    100
    """
    files = [file] if isinstance(file, str | os.PathLike) else list(file)
    _native.import_files(files, store, overwrite, retention(retain), progress)
    return Store(store)


class Store:
    """A store. It sees what other processes commit, and holds nothing open. Threads may share it, and it pickles.

    >>> osmtide.Store("town.tide").view().sequence
    103
    """

    def __init__(self, path: FilePath) -> None:
        self.path = Path(path).absolute()
        self._store = _native.Store(self.path)

    def view(self, at: Point | None = None) -> View:
        """The store as it is now, or as it was at a revision like "rev:3", a sequence, or a time.

        A number is a sequence, so for a view's revision write `f"rev:{view.revision}"`.

        >>> store.view(at=101).sequence
        101
        """
        return View(self._store.view(point(at)))

    def update(self, server: FilePath | None = None, **options: Unpack[UpdateOptions]) -> Updated:
        """Bring it up to date. `osmtide.update` tells the keywords. Views that are open stay as they are.

        >>> store.update().diffs
        0
        """
        return _replica.update(self.path, server, **options)

    def status(self, server: FilePath | None = None, *, offline: bool = False) -> Status:
        """See `osmtide.status`."""
        return _replica.status(self.path, server, offline=offline)

    def ledger(self) -> list[dict[str, Any]]:
        """See `osmtide.ledger`."""
        return _replica.ledger(self.path)

    def changes(
        self, since: Point, until: Point | None = None, *, progress: Progress | None = None
    ) -> Iterator[Change]:
        """What differs between two retained points, each object once. By default it goes up to the newest.

        >>> sorted({change.action for change in store.changes(since="rev:0")})
        ['create', 'delete', 'indirect', 'modify']
        """
        if since is None:
            raise UsageError("the changes need a point to start from", 'give since="rev:0", a sequence or a time')
        return self.view(until)._view.changes_since(self.view(since)._view, progress)

    def follow(self, name: str, *, rebuild: bool = False, wait: float | None = None) -> Iterator[Step]:
        """The steps that the follower of this name lacks. Call `done` on each, or it is given again.

        The store keeps the follower's place, and its feed from there on. The loop ends at the newest revision, or with
        `wait` it goes on for ever, and looks for news every so many seconds. `rebuild` starts afresh, as an index that
        lives only in memory must.

        >>> for step in store.follow("census"):
        ...     print(step.rebuild, step.new.sequence)
        ...     step.done()
        True 103
        >>> list(store.follow("census"))
        []
        """
        return steps(_native.Follower(self._store, name, self._place_of(name)), rebuild, wait)

    def forget(self, name: str) -> None:
        """Forget a follower, so that the store no longer keeps its feed for it.

        >>> next(store.follow("census")).rebuild
        True
        >>> store.forget("census")
        """
        place = self._place_of(name)
        follower = _native.Follower(self._store, name, place)
        try:
            shutil.rmtree(place)
            self._store.drop_hold(name)
        finally:
            follower.close()

    def _place_of(self, name: str) -> Path:
        if not re.fullmatch(r"\w[\w.-]{0,63}", name):
            raise UsageError(
                f"{name!r} is no name for a follower", "use up to 64 letters, digits, dots, dashes and underscores"
            )
        return Path(f"{self.path.resolve()}.followers", name)

    def __fspath__(self) -> str:
        return str(self.path)

    def __reduce__(self) -> tuple[type[Store], tuple[Path]]:
        return Store, (self.path,)

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"
