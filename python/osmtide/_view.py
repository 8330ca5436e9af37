"""A store as of one revision."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from . import _native
from ._arguments import Box, Polygon, Progress, Words, choice, fields, words
from ._native import Object, Table


class View:
    """A store as of one revision, whatever is committed meanwhile. `Store.view` gives one.

    If the store stops retaining that revision, what can no longer be known raises `ExpiredError`.

    >>> store.view(at="rev:0").sequence
    100
    """

    revision: int
    sequence: int | None
    timestamp: datetime | None

    def __init__(self, native: _native.View) -> None:
        self._view = native
        info = fields(native.info())
        self.revision = info["revision"]
        self.sequence = info["sequence"]
        self.timestamp = info["timestamp"]

    def get(self, ref: str) -> Object | None:
        """The object with a name like "n21", "w5" or "r1", if there is one.

        >>> store.view().get("w1").geometry["type"]
        'LineString'
        """
        return self._view.get(ref)

    def __getitem__(self, ref: str) -> Object:
        found = self.get(ref)
        if found is None:
            raise KeyError(ref)
        return found

    def __contains__(self, ref: str) -> bool:
        return self.get(ref) is not None

    def __iter__(self) -> Iterator[Object]:
        return self.objects()

    def parents(self, ref: str) -> list[Object]:
        """The ways and relations that have this node or member.

        >>> all(5 in way.nodes for way in store.view().parents("n5") if way.type == "way")
        True
        """
        return self._view.parents(ref)

    def objects(
        self, filter: Words | None = None, *, types: Words | None = None, progress: Progress | None = None
    ) -> Iterator[Object]:
        """Its objects in order. The arguments are those of `osmtide.read`.

        >>> [obj.tags["name"] for obj in store.view().objects("amenity=cafe")]
        ['Café Ebb']
        """
        return self._view.objects(choice(filter, types), progress)

    def features(
        self,
        filter: Words | None = None,
        *,
        bbox: Box | None = None,
        polygon: Polygon | None = None,
        keys: Words = (),
        metadata: bool = False,
        progress: Progress | None = None,
    ) -> Table:
        """The points, lines and areas that have tags, with the columns `type`, `id`, `tags` and `geometry`.

        Those that share a point with `bbox` or `polygon` stay whole. Each of `keys` gets a column of its own.
        `metadata` adds `version`, `changeset`, `uid`, `timestamp` and `user`. A broken one is left out, with a warning.

        >>> import geopandas
        >>> buildings = geopandas.GeoDataFrame.from_arrow(store.view().features("a/building", bbox=(10, 50, 11, 51)))
        >>> set(buildings.geom_type), buildings.crs.to_string()
        ({'MultiPolygon'}, 'OGC:CRS84')
        """
        return self._view.features(choice(filter, None, bbox, polygon), words(keys), metadata, progress)

    def query(self, text: str, *, bbox: Box | None = None) -> list[dict[str, Any]]:
        """The `elements` of Overpass's answer in JSON to a query in Overpass QL. `bbox` fills in `{{bbox}}`.

        >>> [(cafe["id"], cafe["tags"]["name"]) for cafe in store.view().query("nwr[amenity=cafe]; out center;")]
        [(21, 'Café Ebb')]
        """
        elements: list[dict[str, Any]] = json.loads(self._view.query(text, choice(bbox=bbox), True))["elements"]
        return elements

    def query_text(self, text: str, *, bbox: Box | None = None) -> str:
        """The whole answer as Overpass would print it: XML, unless the query asks for JSON or CSV.

        >>> store.view().query_text("[out:csv(name; false)]; node(21); out;")
        'Café Ebb\\n'
        """
        return self._view.query(text, choice(bbox=bbox), False)

    def __repr__(self) -> str:
        return f"<View at rev:{self.revision}, sequence {self.sequence}, {self.timestamp}>"
