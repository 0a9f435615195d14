"""One Parquet table, as the columns that its kind is looked up by."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from servecast._data.kinds import Kind

Integers = NDArray[np.int64]
Numbers = NDArray[np.float64]

# What a file without such a column means.
_ABSENT = {
    "window_size": 0,
    "step": 0,
    "kernel_source": "default",
    "backend": "",
    "default_eligible": True,
    "op_name": "all_reduce",
    "nccl_dtype": "half",
    "architecture": "DeepseekV3ForCausalLM",
}
_SAME_AS = {"fp8_e4m3": "fp8", "float16": "bfloat16"}


class BadTableError(Exception):
    """Says what is wrong, without naming the file."""


@dataclass
class Labels:
    """A column as its distinct texts and each row's index into them."""

    texts: list[str]
    codes: Integers

    @classmethod
    def of(cls, column: Any) -> "Labels":
        if isinstance(column, pa.ChunkedArray):
            column = column.combine_chunks()
        encoded = pc.dictionary_encode(column, null_encoding="encode")
        texts = [_text(value) for value in encoded.dictionary.to_pylist()]
        return cls(texts, encoded.indices.to_numpy().astype(np.int64))

    def renamed(self, name: Callable[[str], str]) -> "Labels":
        texts, codes = np.unique([name(text) for text in self.texts], return_inverse=True)
        return Labels(texts.tolist(), codes[self.codes])

    def where(self, holds: Callable[[str], bool]) -> NDArray[np.bool_]:
        return np.array([holds(text) for text in self.texts], dtype=bool)[self.codes]


def _text(value: object) -> str:
    # A column of whole numbers that went through pandas may have become one of floats.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def combined(columns: Iterable[Integers], rows: int) -> Integers:
    """One number per row that sorts as the row's numbers do, which are not negative."""
    whole = np.zeros(rows, dtype=np.int64)
    for column in columns:
        radix = int(column.max(initial=0)) + 1
        if (int(whole.max(initial=0)) + 1) * radix >= 2**63:
            whole = np.unique(whole, return_inverse=True)[1]
        whole = whole * radix + column
    return whole


class Columns:
    def __init__(self, content: bytes) -> None:
        try:
            table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
            table.validate(full=True)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise BadTableError(f"it cannot be read as Parquet ({cause})") from None
        if len(set(table.column_names)) < table.num_columns:
            raise BadTableError("two of its columns have one name")
        self.table = table
        self.rows: int = table.num_rows

    def __contains__(self, name: str) -> bool:
        return name in self.table.column_names

    def raw(self, name: str) -> Any:
        if name in DERIVED:
            return DERIVED[name](self)
        if name.startswith("geometry."):
            return self._geometry(name.removeprefix("geometry."))
        if name not in self and name in _ABSENT:
            return pa.repeat(_ABSENT[name], self.rows)
        if name not in self:
            raise BadTableError(f"it has no column {name}")
        column = self.table[name]
        if column.null_count:
            raise BadTableError(f"its column {name} has {column.null_count} empty cells")
        if pa.types.is_nested(column.type):
            raise BadTableError(f"its column {name} holds {column.type}")
        return (
            column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
        )

    def labels(self, name: str) -> Labels:
        labels = Labels.of(self.raw(name))
        return labels.renamed(lambda text: _SAME_AS.get(text, text).replace("\t", " "))

    def integers(self, name: str) -> Integers:
        try:
            return np.asarray(pc.cast(self.raw(name), pa.uint32()).to_numpy(), dtype=np.int64)
        except pa.ArrowException:
            raise BadTableError(
                f"its column {name} must hold whole numbers from 0 to 2^32"
            ) from None

    def numbers(self, name: str) -> Numbers:
        """An empty cell is NaN."""
        if name not in self:
            raise BadTableError(f"it has no column {name}")
        try:
            return np.asarray(pc.cast(self.table[name], pa.float64()).to_numpy(), dtype=np.float64)
        except pa.ArrowException:
            raise BadTableError(f"its column {name} must hold numbers") from None

    def latencies_ms(self, kind: Kind) -> Numbers:
        parts: Numbers = np.sum([self.numbers(name) for name in kind.values.split()], axis=0)
        return parts * kind.unit_ms

    def mapped(self, name: str, change: Callable[[str], object]) -> Any:
        labels = Labels.of(self.raw(name))
        return pa.array([change(text) for text in labels.texts]).take(labels.codes)

    def _geometry(self, field: str) -> Any:
        try:
            return self.mapped("geometry", lambda text: json.loads(text)[field])
        except (ValueError, KeyError, TypeError):
            raise BadTableError(f"its column geometry must hold JSON with {field}") from None


def _kv_heads(table: Columns) -> Any:
    """0 where every head has its own keys: those rows are one slice."""
    heads = table.integers("num_key_value_heads")
    return pa.array(np.where(heads == table.integers("num_heads"), 0, heads))


def _values_per_key(table: Columns) -> Any:
    values, keys = ("nheads", "n_groups") if "nheads" in table else ("num_v_heads", "num_k_heads")
    return pa.array(table.integers(values) // np.maximum(table.integers(keys), 1))


def _stage(kernel: str) -> str:
    if "conv1d" in kernel:
        return "conv"
    return "fused" if "fused_kda_decode" in kernel or "kda_fused" in kernel else "scan"


DERIVED: dict[str, Callable[[Columns], Any]] = {
    "length": lambda table: pa.array(table.integers("isl") + table.integers("step")),
    "kv_heads": _kv_heads,
    "native_heads": lambda table: pa.array(table.integers("num_heads") * table.integers("tp_size")),
    "values_per_key": _values_per_key,
    "stage": lambda table: table.mapped("kernel_source", _stage),
    "indexer": lambda table: table.mapped(
        "op_name", lambda name: "skipped" if name.endswith("_skip_indexer") else "run"
    ),
    "tuning": lambda table: table.mapped(
        "kernel_source", lambda name: "latency" if name.endswith("_min_latency") else "throughput"
    ),
}
