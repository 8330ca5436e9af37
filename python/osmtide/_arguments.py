"""From the arguments that Python programs like to give to the plain ones of the native part, and back."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from typing import Any, Protocol, TypeAlias

from .errors import UsageError


class HasGeometry(Protocol):
    @property
    def __geo_interface__(self) -> Mapping[str, Any]: ...


FilePath: TypeAlias = str | os.PathLike[str]
Point: TypeAlias = str | int | date
"""A revision like "rev:3", a sequence, or a time. A number is always a sequence."""
Words: TypeAlias = str | Iterable[str]
Box: TypeAlias = Sequence[float]
"""West, south, east and north."""
Polygon: TypeAlias = FilePath | HasGeometry | Mapping[str, Any]
"""A .poly or GeoJSON file, a Shapely geometry, or GeoJSON as a dict."""
Progress: TypeAlias = Callable[[str, int, int], object]
"""It is given the name of a step, the amount done, and the total or 0. To stop the work, raise an exception in it."""


@dataclass
class Choice:
    filter: list[str] | None = None
    types: list[str] | None = None
    bbox: str | None = None
    geojson: str | None = None
    polygon_file: FilePath | None = None


def choice(
    filter: Words | None = None, types: Words | None = None, bbox: Box | None = None, polygon: Polygon | None = None
) -> Choice:
    chosen = Choice(None if filter is None else words(filter), None if types is None else words(types))
    if chosen.filter == [] or chosen.types == []:
        raise UsageError("an empty filter or list of types would match nothing", "give None for all")
    if bbox is not None:
        if polygon is not None or isinstance(bbox, str) or len(bbox) != 4:
            raise UsageError("give a bbox as the four numbers west, south, east and north, or else a polygon")
        chosen.bbox = ",".join(f"{float(degrees):.7f}" for degrees in bbox)
    elif isinstance(polygon, str | os.PathLike):
        chosen.polygon_file = polygon
    elif polygon is not None:
        chosen.geojson = json.dumps(getattr(polygon, "__geo_interface__", polygon))
    return chosen


def words(given: Words) -> list[str]:
    if isinstance(given, Mapping):
        raise UsageError(
            "a dict is no list of words", 'write a filter like "amenity=cafe" or "highway=primary,secondary"'
        )
    return [given] if isinstance(given, str) else list(given)


def point(given: Point | None) -> str | None:
    if not isinstance(given, datetime):
        return None if given is None else str(given)
    if given.tzinfo is None:
        raise UsageError(f"{given} has no time zone", "give it tzinfo=datetime.timezone.utc")
    return given.astimezone(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def retention(given: timedelta | str | None) -> str | None:
    return f"{int(given.total_seconds())}s" if isinstance(given, timedelta) else given


def fields(text: str) -> dict[str, Any]:
    """A result of the native part, with its times as datetimes."""
    found: dict[str, Any] = json.loads(text)
    for key in ["timestamp", "head_timestamp", "applied_at"]:
        if found.get(key) is not None:
            found[key] = datetime.fromisoformat(found[key].replace("Z", "+00:00"))
    return found
