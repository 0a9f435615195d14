"""Writes the store that src/perfdata/store.cpp maps into memory. Numbers are little-endian.

A header, then each table's rows and the index of its slices, then the catalog, as lines of fields
between tabs. The catalog, each index and each slice have a CRC-32.
"""

import fcntl
import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from servecast._data.catalog import Record, folder_records, rank_of, tree_records
from servecast._data.columns import BadTableError, Columns
from servecast._data.kinds import KINDS
from servecast._data.sidecars import read_sidecars
from servecast._data.slices import Slices, slices_of
from servecast._data.tree import Folder, Tree
from servecast._parts import Failure

FORMAT_VERSION = 1
_MAGIC = b"SVCTABLE"
_HEADER = struct.Struct("<8sIIQQ")  # magic, version, and the catalog's CRC, offset and size
_SLICE = struct.Struct("<QQIIIIII")  # `Entry` in store.cpp
_EAGER_SYSTEMS = ("b60",)  # whose engines run collectives without graphs


@dataclass
class Summary:
    tables: int = 0
    rows: int = 0
    systems: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)


def _claim(draft: Path) -> BinaryIO:
    """Waits for any other writer of the draft, which may rename or remove it meanwhile."""
    while True:
        file = os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o666), "wb")
        with suppress(OSError):  # a file system without locks is still worth writing to
            fcntl.flock(file, fcntl.LOCK_EX)
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(file.fileno()), draft.stat()):
                file.truncate()
                return file
        file.close()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is whole."""
    # Always the same, so that what a killed run leaves is gone after the next.
    draft = path.with_name(f".{path.name}.draft")
    with _claim(draft) as file:
        try:
            yield file
            file.flush()
            os.fsync(file.fileno())
            draft.replace(path)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise


class _Writer:
    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.size = 0
        self.grids: dict[bytes, int] = {}  # most slices have the same axes as others
        self.records: list[Record] = []
        self.summary = Summary()
        self.append(bytes(_HEADER.size))

    def append(self, content: bytes) -> int:
        self.size += self.file.write(content)
        return self.size - len(content)

    def add_tree(self, tree: Tree) -> None:
        self.records += tree_records(tree)
        for folder in tree.folders:
            if folder.is_vetoed or not tree.covers(folder.path):
                continue
            sidecars = read_sidecars(tree, folder)
            self.records += folder_records(tree, folder, sidecars)
            for name, fault in sidecars.faults.items():
                self.summary.warnings.append(f"{tree.place(f'{folder.path}/{name}')}: {fault}")
            for table in folder.tables:
                self.add_table(tree, folder, table)

    def add_table(self, tree: Tree, folder: Folder, table: str) -> None:
        path = folder.table_path(table)
        if table not in KINDS:
            self.summary.warnings.append(f"{tree.place(path)} is of no known kind, and is left out")
            return
        try:
            columns = Columns(tree.read(path))
            if columns.rows == 0:
                return
            slices = slices_of(columns, KINDS[table], folder.system in _EAGER_SYSTEMS)
        except BadTableError as error:
            raise Failure(
                f"{tree.place(path)}: {error}; mend or remove it. Nothing was imported."
            ) from None
        index = self.write_slices(slices)
        release = (folder.backend, folder.version, rank_of(folder.version))
        place = (self.append(index), len(index), zlib.crc32(index), len(slices.keys))
        has_power = int(slices.watts is not None)
        self.records.append((folder.system, "table", table, *release, *place, has_power))
        self.summary.tables += 1
        self.summary.rows += columns.rows
        self.summary.systems.add(folder.system)

    def write_slices(self, slices: Slices) -> bytes:
        keys = [key.encode() for key in slices.keys]
        entries, texts = bytearray(), bytearray()
        for i in sorted(range(len(keys)), key=lambda i: (keys[i], slices.tiers[i])):
            rows = slice(slices.bounds[i], slices.bounds[i + 1])
            grid = slices.axes[rows].tobytes()
            values = slices.latencies_ms[rows].tobytes()
            if slices.watts is not None:
                values += slices.watts[rows].tobytes()
            if grid not in self.grids:
                self.grids[grid] = self.append(grid)
            kernel = slices.kernels[i].encode()
            entries += _SLICE.pack(
                *(self.grids[grid], self.append(values), rows.stop - rows.start),
                *(zlib.crc32(values, zlib.crc32(grid)), slices.tiers[i]),
                *(len(texts), len(keys[i]), len(kernel)),
            )
            texts += keys[i] + kernel
        return bytes(entries + texts)

    def finish(self) -> None:
        kinds = [("*", "kind", name, k.family, k.keys, k.axes) for name, k in KINDS.items()]
        lines = (
            "\t".join(" ".join(str(part).split()) for part in record) + "\n"
            for record in dict.fromkeys([*kinds, *self.records])
        )
        catalog = "".join(lines).encode(errors="replace")
        offset = self.append(catalog)
        self.file.seek(0)
        self.file.write(
            _HEADER.pack(_MAGIC, FORMAT_VERSION, zlib.crc32(catalog), offset, len(catalog))
        )


def is_store(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def tables_in(path: Path) -> set[tuple[str, ...]]:
    """Each one's system, name, backend and version; none if the store is damaged."""
    with path.open("rb") as file:
        _, version, crc, offset, size = _HEADER.unpack(
            file.read(_HEADER.size).ljust(_HEADER.size, b"\0")
        )
        if version != FORMAT_VERSION or offset + size > path.stat().st_size:
            return set()
        file.seek(offset)
        catalog = file.read(size)
    if zlib.crc32(catalog) != crc:
        return set()
    records = (line.split("\t") for line in catalog.decode().splitlines())
    return {(fields[0], *fields[2:5]) for fields in records if fields[1] == "table"}


def write_store(trees: list[Tree], path: Path) -> Summary:
    """Where trees have the same row, the first one's wins."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        writer = _Writer(file)
        for tree in trees:
            writer.add_tree(tree)
        if writer.summary.tables == 0:
            raise Failure(f"{trees[0].given} holds no table that can be used; nothing was imported")
        writer.finish()
    return writer.summary
