"""Sorts a table's rows into slices: those with one key, from one kernel, in order of their axes."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from servecast._data.columns import BadTableError, Columns, Integers, Numbers, combined
from servecast._data.kinds import Kind


class Tier(IntEnum):
    """A slice of an earlier tier wins a point that another kernel measured too."""

    WINNER = 0
    RUNNER_UP = 1
    ON_REQUEST = 2


@dataclass
class Slices:
    keys: list[str]  # the values, between tabs
    kernels: list[str]
    tiers: list[int]
    bounds: list[int]  # slice i has the rows from bounds[i] up to bounds[i + 1]
    axes: NDArray[np.uint32]
    latencies_ms: Numbers
    watts: Numbers | None


def bad_latencies(latencies: Numbers, kind: Kind) -> int:
    sound = np.isfinite(latencies) & (latencies >= 0 if kind.is_difference else latencies > 0)
    return int(np.count_nonzero(~sound))


def _usable_rows(table: Columns, kind: Kind, runs_eagerly: bool) -> Integers:
    """In order of precedence."""
    rows = np.arange(table.rows)
    if kind.family == "comm" and not runs_eagerly:
        eager = [
            table.labels(name).where(lambda text: text.endswith("_eager"))
            for name in ("kernel_source", "backend")
        ]
        rows = rows[~(eager[0] | eager[1])]
    return rows[::-1] if kind.last_row_wins else rows


def _differs_from_last(values: Integers) -> NDArray[np.bool_]:
    return np.diff(values, prepend=-1).astype(bool)


def _watts(table: Columns) -> Numbers | None:
    if "power" not in table:
        return None
    watts = table.numbers("power")
    return np.where(np.isfinite(watts) & (watts > 0), watts, 0.0)  # 0 is unknown


def slices_of(table: Columns, kind: Kind, runs_eagerly: bool = False) -> Slices:
    keys = [table.labels(name) for name in kind.keys.split()]
    axes = [table.integers(name) for name in kind.axes.split()]
    kernel = table.labels("kernel_source")
    latencies = table.latencies_ms(kind)
    if count := bad_latencies(latencies, kind):
        raise BadTableError(f"{count} of its latencies are not positive numbers")
    withheld = table.labels("default_eligible").where(lambda text: text in ("False", "0"))

    key = combined((labels.codes for labels in keys), table.rows)
    point = combined([key, *axes], table.rows)
    rows = _usable_rows(table, kind, runs_eagerly)
    rows = rows[np.lexsort((withheld[rows], point[rows]))]
    tier = np.full(table.rows, Tier.RUNNER_UP, dtype=np.int64)
    tier[rows[_differs_from_last(point[rows])]] = Tier.WINNER
    tier[withheld] = Tier.ON_REQUEST

    group = combined([key, tier, kernel.codes], table.rows)
    rows = rows[np.argsort(group[rows], kind="stable")]
    rows = rows[_differs_from_last(group[rows]) | _differs_from_last(point[rows])]
    starts = np.flatnonzero(_differs_from_last(group[rows]))
    firsts = rows[starts]
    values = [np.array(labels.texts, dtype=object)[labels.codes[firsts]] for labels in keys]
    watts = _watts(table)
    return Slices(
        keys=["\t".join(texts) for texts in zip(*values, strict=True)],
        kernels=[kernel.texts[code] for code in kernel.codes[firsts].tolist()],
        tiers=tier[firsts].tolist(),
        bounds=[*starts.tolist(), len(rows)],
        axes=np.stack([axis[rows] for axis in axes], axis=1).astype("<u4"),
        latencies_ms=latencies[rows],
        watts=None if watts is None else watts[rows],
    )
