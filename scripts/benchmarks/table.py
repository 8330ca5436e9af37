"""The rows of the report, each a comparison against a target."""

from dataclasses import dataclass

from .bench import Result

HEADING = "| Work | osmtide | Compared with | Ratio | Target | Met |\n|---|--:|---|--:|--:|---|"


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    other: str
    ratio: float
    target: str
    met: bool

    def __str__(self) -> str:
        cells = [self.work, self.ours, self.other, f"{self.ratio:.2f}×", self.target, "yes" if self.met else "**no**"]
        return f"| {' | '.join(cells)} |"


def megabytes(size: float) -> str:
    return f"{size / 1e6:.1f} MB"


def cost(result: Result) -> str:
    return f"{result.seconds:.3f} s, {result.peak_bytes / 1e6:.0f} MB peak"


def faster(work: str, ours: Result, peer: Result, at_least: float) -> Row:
    """The peer's wall time divided by ours."""
    ratio = peer.seconds / ours.seconds
    return Row(work, cost(ours), f"{peer.job.name}: {cost(peer)}", ratio, f"≥ {at_least:g}×", ratio >= at_least)


def no_slower(work: str, ours: Result, other: Result, at_most: float) -> Row:
    """Our wall time divided by the other's."""
    ratio = ours.seconds / other.seconds
    return Row(work, cost(ours), f"{other.job.name}: {cost(other)}", ratio, f"≤ {at_most:g}×", ratio <= at_most)


def no_more_work(work: str, ours: Result, other: Result, at_most: float) -> Row:
    """Our processor time divided by the other's."""
    ratio = ours.processor_seconds / other.processor_seconds
    own, theirs = (
        f"{it.processor_seconds:.2f} s of processor, {it.peak_bytes / 1e6:.0f} MB peak" for it in (ours, other)
    )
    return Row(work, own, f"{other.job.name}: {theirs}", ratio, f"≤ {at_most:g}×", ratio <= at_most)


def no_larger(work: str, ours: float, name: str, other: float, at_most: float) -> Row:
    """Our bytes divided by the other's."""
    ratio = ours / other
    return Row(work, megabytes(ours), f"{name}: {megabytes(other)}", ratio, f"≤ {at_most:g}×", ratio <= at_most)
