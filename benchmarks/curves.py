"""Learning curves, each a list of frames and a list of values, and what is read off them."""

from pathlib import Path

from gndsl.training.reporting.records import read_record

Curve = list[list[float]]


def validation_curve(run: Path, figure: str) -> Curve:
    record = read_record(run)
    return [record.column("frames"), record.column(f"validation_{figure}")]


def frames_to(level: float, curve: Curve) -> float | None:
    """Where the curve first meets the level. Before its first point, nothing is known."""
    for (x0, y0), (x1, y1) in _segments(curve):
        if y1 >= level > 0:
            return x1 if y0 >= level else x0 + (x1 - x0) * (level - y0) / (y1 - y0)
    return None


def mean_height(curve: Curve) -> float:
    """The area under the curve, over its length. It is taken as level up to its first point."""
    frames, values = curve
    area = sum((x1 - x0) * (y0 + y1) / 2 for (x0, y0), (x1, y1) in _segments(curve))
    return (frames[0] * values[0] + area) / frames[-1]


def _segments(curve: Curve) -> zip:
    points = list(zip(*curve, strict=True))
    return zip(points[:1] + points, points, strict=False)
