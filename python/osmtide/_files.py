"""Reading and writing OSM files."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from types import TracebackType

from . import _native
from ._arguments import Box, FilePath, Point, Polygon, Progress, Words, choice, fields, point, words
from ._native import Object, Table


@dataclass(frozen=True)
class Header:
    """What a file says of itself. `bbox` is west, south, east and north."""

    bbox: list[float] | None = None
    server: str | None = None
    sequence: int | None = None
    timestamp: datetime | None = None


def header(path: FilePath) -> Header:
    """The header of an OSM file.

    >>> osmtide.header("examples/town.osm.pbf").sequence
    100
    """
    return Header(**fields(_native.file_header(path)))


def read(
    path: FilePath, filter: Words | None = None, *, types: Words | None = None, progress: Progress | None = None
) -> Iterator[Object]:
    """The objects of a PBF, XML, OsmChange, OPL or o5m file, in its order.

    `filter` is one expression of `osmium tags-filter` or several, of which any may match. It and `types` are applied
    before Python sees an object, which is much faster than an `if`.

    >>> [obj.ref for obj in osmtide.read("examples/town.osm.pbf") if obj.tags.get("amenity") == "cafe"]
    ['n21']
    >>> [obj.ref for obj in osmtide.read("examples/town.osm.pbf", "n/amenity=cafe")]
    ['n21']
    """
    return _native.read(path, choice(filter, types), progress)


def features(
    path: FilePath,
    filter: Words | None = None,
    *,
    bbox: Box | None = None,
    polygon: Polygon | None = None,
    keys: Words = (),
    metadata: bool = False,
    progress: Progress | None = None,
) -> Table:
    """The same as `View.features`, for a sorted OSM file.

    >>> osmtide.features("examples/town.osm.pbf", "w/highway", keys="name")
    <Table of features: type, id, name, tags, geometry>
    """
    return _native.features(Path(path).absolute(), choice(filter, None, bbox, polygon), words(keys), metadata, progress)


def edits(
    path: FilePath,
    filter: Words | None = None,
    *,
    since: Point | None = None,
    until: Point | None = None,
    types: Words | None = None,
    bbox: Box | None = None,
    polygon: Polygon | None = None,
    progress: Progress | None = None,
) -> Table:
    """A row for each edit of a history file or a store, with the columns of `osmtide edits`. A store needs `since`.

    >>> import pyarrow
    >>> table = pyarrow.table(osmtide.edits("town.tide", "highway", since="rev:0"))
    >>> table.num_rows > 0 and {"action", "user", "length_change_m", "geometry"} <= set(table.column_names)
    True
    """
    return _native.edits(
        Path(path).absolute(), choice(filter, types, bbox, polygon), point(since), point(until), progress
    )


class Writer:
    """Writes objects in the order given, in the format of the file's name.

    The file appears only when the `with` block ends without an error, or at `close`. It replaces another only with
    `overwrite`. To keep the position of the file that you copy, give its `header`.

    >>> with osmtide.Writer("cafes.osm") as writer:
    ...     for cafe in osmtide.read("examples/town.osm.pbf", "amenity=cafe"):
    ...         cafe.tags["checked"] = "yes"
    ...         writer.add(cafe)
    >>> next(osmtide.read("cafes.osm")).tags["checked"]
    'yes'
    """

    def __init__(self, path: FilePath, *, overwrite: bool = False, header: Header | None = None) -> None:
        self._path = Path(path).absolute()
        said = header or Header()
        position = said.server, point(said.sequence), point(said.timestamp)
        self._writer = _native.Writer(self._path, overwrite, choice(bbox=said.bbox), *position)
        self._is_closed = False

    def add(self, obj: Object) -> None:
        """Write one object."""
        self._writer.add(obj)

    def close(self) -> None:
        """Complete the file."""
        if not self._is_closed:
            self._writer.finish()
            self._is_closed = True

    def __enter__(self) -> "Writer":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error is None:
            self.close()
        else:
            self._writer.abandon()

    def __repr__(self) -> str:
        return f"<Writer of {self._path}>"
