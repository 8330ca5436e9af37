"""Keeping something of your own in step with a store."""

import time
from collections.abc import Iterator

from . import _native
from ._native import Change
from ._view import View
from .errors import UsageError


class Step:
    """The way from the view that a follower has reached to a later one. `Store.follow` gives them.

    If `rebuild` is true there is no `old` and there are no `changes`: start afresh from `new`. `reason` says why.
    """

    old: View | None
    new: View
    rebuild: bool
    reason: str | None

    def __init__(self, follower: _native.Follower, old: View | None, new: View, reason: str | None) -> None:
        self._follower = follower
        self._is_done = False
        self.old = old
        self.new = new
        self.rebuild = old is None
        self.reason = reason

    @property
    def changes(self) -> Iterator[Change]:
        """What differs between the two views, each object once. They are read as you go, anew for each loop."""
        return iter(()) if self.old is None else self.new._view.changes_since(self.old._view, None)

    def done(self) -> None:
        """Say that your output has this step, durably. Until then, the next run is given it again."""
        if not self._is_done:
            self._follower.reach(self.new._view)
            self._is_done = True

    def __repr__(self) -> str:
        start = f"rebuild, because {self.reason}," if self.old is None else f"from rev:{self.old.revision}"
        return f"<Step {start} to rev:{self.new.revision}>"


def steps(follower: _native.Follower, rebuild: bool, wait: float | None) -> Iterator[Step]:
    try:
        while True:
            found = follower.next_step(rebuild)
            rebuild = False
            if found is not None:
                old, new, reason = found
                step = Step(follower, None if old is None else View(old), View(new), reason)
                yield step
                if not step._is_done:
                    raise UsageError("the last step was not finished", "call step.done(), or leave the loop")
            elif wait is None:
                return
            else:
                time.sleep(wait)
    finally:
        follower.close()
