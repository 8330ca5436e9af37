"""Keeps a copy of OpenStreetMap current from replication diffs, and reads it.

>>> store = osmtide.import_file("examples/town.osm.pbf", "mine.tide")
>>> store.update(server="examples/stream").sequence
103
>>> store.view().get("n21").tags["name"]
'Café Ebb'

Warnings go to the logger "osmtide". Long calls release the GIL, and stop on Ctrl-C.
"""

import atexit

from . import _native
from ._arguments import Progress
from ._files import Header, Writer, edits, features, header, read
from ._follow import Step
from ._native import Change, Object, Table
from ._replica import Status, Updated, ledger, status, update, verify
from ._store import Store, import_file
from ._view import View
from .errors import (
    AuthenticationError,
    CancelledError,
    DamageError,
    DatabaseError,
    Error,
    ExpiredError,
    GateError,
    GeometryError,
    InputError,
    InternalError,
    IoError,
    LimitError,
    LockedError,
    MissingError,
    NetworkError,
    NoStreamError,
    NotFoundError,
    PositionError,
    ReplaceError,
    StreamBehindError,
    TemporaryError,
    UnreadableError,
    UsageError,
    VersionJumpError,
)

__version__ = _native.VERSION
__all__ = [
    "AuthenticationError",
    "CancelledError",
    "Change",
    "DamageError",
    "DatabaseError",
    "Error",
    "ExpiredError",
    "GateError",
    "GeometryError",
    "Header",
    "InputError",
    "InternalError",
    "IoError",
    "LimitError",
    "LockedError",
    "MissingError",
    "NetworkError",
    "NoStreamError",
    "NotFoundError",
    "Object",
    "PositionError",
    "Progress",
    "ReplaceError",
    "Status",
    "Step",
    "Store",
    "StreamBehindError",
    "Table",
    "TemporaryError",
    "UnreadableError",
    "Updated",
    "UsageError",
    "VersionJumpError",
    "View",
    "Writer",
    "edits",
    "features",
    "header",
    "import_file",
    "ledger",
    "read",
    "status",
    "update",
    "verify",
]

# A table that another library's threads have read may have left some.
atexit.register(_native.deliver_warnings)
