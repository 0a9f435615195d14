"""Checks the content of one table."""

import bisect
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from servecast._data.columns import BadTableError, Columns, Labels, combined
from servecast._data.kinds import VALUE_COLUMNS, Kind
from servecast._data.slices import Slices, bad_latencies, slices_of

_NOISE_MS = 0.03  # shorter times jump about
_EAGER_MS = 0.05  # no GPU takes this long for a tiny GEMM within a graph
# Bytes per weight, and the system's key for the peak rate.
_GEMM_FORMATS = {
    "bfloat16": (2, "bfloat16"),
    "fp8": (1, "fp8"),
    "fp8_block": (1, "fp8"),
    "sq": (1, "int8"),
    "nvfp4": (9 / 16, "fp4"),
    "int8_wo": (1, "bfloat16"),
    "int4_wo": (0.5, "bfloat16"),
}


@dataclass
class Finding:
    check: str
    path: str
    message: str
    count: int = 1
    is_hard: bool = True


class TableAudit:
    """`entry` is what a manifest keeps of the table."""

    def __init__(self, path: str, content: bytes, kind: Kind | None, gpu: dict[str, Any]) -> None:
        self.path = path
        self.entry: dict[str, Any] = {"sha256": hashlib.sha256(content).hexdigest()}
        self.findings: list[Finding] = []
        try:
            self.table = Columns(content)
            self.entry["rows"] = self.table.rows
            self._check_cells(kind)
            if kind is None:
                self._add("unknown_kind", 1, "it is of no known kind", is_hard=False)
            elif self._check_latencies(kind):
                self._check_curves(kind)
                if kind.family == "gemm":
                    self._check_gemms(gpu)
        except BadTableError as error:
            self._add("schema", 1, str(error))

    def _add(self, check: str, count: Any, message: str, is_hard: bool = True) -> None:
        if count:
            text = message.replace("{}", f"{count:,}")
            self.findings.append(Finding(check, self.path, text, int(count), is_hard))

    def _check_cells(self, kind: Kind | None) -> None:
        table = self.table.table
        if table.num_rows == 0:
            raise BadTableError("it has no rows")
        if nested := [column.name for column in table.schema if pa.types.is_nested(column.type)]:
            raise BadTableError(f"its column {nested[0]} is nested")
        keys = [name for name in table.column_names if name not in {*VALUE_COLUMNS, "device"}]
        labels = {name: Labels.of(table[name]) for name in keys}
        distinct = np.unique(combined((labels[name].codes for name in keys), table.num_rows))
        self._add("duplicate_keys", table.num_rows - len(distinct), "{} rows repeat a key")
        self._add(
            "null_cells", sum(column.null_count for column in table.columns), "{} empty cells"
        )
        self.entry["key_columns"] = keys
        self.entry["columns"] = {column.name: {"type": str(column.type)} for column in table.schema}
        # Other columns may name a host or a person, so their values are not kept.
        known = f"{kind.keys} {kind.axes} kernel_source".split() if kind else []
        for name, column in labels.items():
            self.entry["columns"][name]["distinct"] = len(column.texts)
            if name in known:
                self.entry["columns"][name].update(_extent(column.texts))

    def _check_latencies(self, kind: Kind) -> bool:
        count = bad_latencies(self.table.latencies_ms(kind), kind)
        self._add("bad_latencies", count, "{} latencies are not positive numbers")
        return count == 0

    def _check_curves(self, kind: Kind) -> None:
        """Along the last axis, which is the number of tokens or of requests."""
        slices = slices_of(self.table, kind)
        if kind.is_difference or not slices.keys:
            return
        ms = slices.latencies_ms
        follows = (slices.axes[1:, :-1] == slices.axes[:-1, :-1]).all(axis=1)
        follows[np.array(slices.bounds[1:-1], dtype=int) - 1] = False
        above = ms[1:-1] > np.maximum(3 * np.maximum(ms[:-2], ms[2:]), _NOISE_MS)
        spikes = follows[:-1] & follows[1:] & above
        falls = follows & (ms[:-1] > _NOISE_MS) & (ms[1:] < 0.7 * ms[:-1])
        falls[1:] &= ~spikes
        for check, found, severity, text in (
            (
                "spikes",
                spikes,
                ms[1:-1] / np.maximum(ms[:-2], ms[2:]),
                "3 times above both neighbours",
            ),
            ("falls", falls, ms[:-1] / ms[1:], "30% faster than a smaller one"),
        ):
            if found.any():
                worst = _name_row(slices, kind, 1 + int(np.argmax(found * severity)))
                self._add(check, found.sum(), f"{{}} rows are {text}; the worst is {worst}", False)

    def _check_gemms(self, gpu: dict[str, Any]) -> None:
        m, n, k = (self.table.integers(name).astype(float) for name in "mnk")
        ms = self.table.numbers("latency")
        formats = self.table.labels("gemm_dtype")
        for code, name in enumerate(formats.texts):
            rows = formats.codes == code
            tiny = ms[rows & (m <= 8) & (n <= 1024) & (k <= 1024)]
            if len(tiny) and (floor := float(np.median(tiny))) > _EAGER_MS:
                cause = f"the smallest take {1000 * floor:.0f} us"
                text = f"{{}} {name} rows look like eager timings, not a graph's: {cause}"
                self._add("eager_timings", rows.sum(), text, False)
            for least_ms in _speed_of_light(m[rows], n[rows], k[rows], name, gpu):
                at = np.flatnonzero(rows)[np.argmax(least_ms / ms[rows])]
                worst = f"m={m[at]:.0f} n={n[at]:.0f} k={k[at]:.0f}"
                text = (
                    f"{{}} {name} rows are faster than the datasheet allows; the worst is {worst}"
                )
                self._add("faster_than_light", (ms[rows] < least_ms).sum(), text, False)


def _name_row(slices: Slices, kind: Kind, row: int) -> str:
    key = slices.keys[bisect.bisect_right(slices.bounds, row) - 1].split("\t")
    pairs = [
        *zip(kind.keys.split(), key, strict=False),
        *zip(kind.axes.split(), slices.axes[row].tolist(), strict=True),
    ]
    return " ".join(f"{name}={value}" for name, value in pairs if value != "")


def _speed_of_light(m: Any, n: Any, k: Any, name: str, gpu: dict[str, Any]) -> Iterator[Any]:
    """Nothing unless the datasheet has the rates."""
    weight_bytes, peak = _GEMM_FORMATS.get(name, (0, ""))
    try:
        math = 2 * m * n * k / float(gpu[f"{peak}_tc_flops"])
        memory = weight_bytes * (m * n + m * k + n * k) / float(gpu["mem_bw"])
    except (KeyError, TypeError, ValueError):
        return
    yield 1000 * np.maximum(math, memory)


def _extent(texts: list[str]) -> dict[str, Any]:
    if all(text.isdecimal() for text in texts):
        return {"range": [min(map(int, texts)), max(map(int, texts))]}
    return {"values": sorted(texts)}
