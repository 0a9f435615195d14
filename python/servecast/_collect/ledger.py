"""What has been measured in a tree. The ledgers are the record; the tables are made from them."""

import contextlib
import fcntl
import hashlib
import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet
import yaml

from servecast._collect.plan import FAMILIES, Case
from servecast._collect.team import Machine, Outcome
from servecast._parts import Failure

FORMAT_VERSION = 1
BACKEND = "torch"
_LEDGER = "collection_ledger.json"

Entry = dict[str, Any]


@contextlib.contextmanager
def locked(root: Path) -> Iterator[None]:
    """Two collections would lose each other's rows, and disturb each other's timings."""
    root.mkdir(parents=True, exist_ok=True)
    with (root / ".collect.lock").open("w") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise Failure(f"another collection is writing to {root}; wait for it", 2) from None
        yield


def _replace(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.draft")
    draft.write_bytes(content)
    draft.replace(path)


def _is_sound(entry: Entry) -> bool:
    if entry["status"] != "done":
        return entry["status"] in ("failed", "unattempted")
    return bool(0 < entry["latency"] < math.inf and entry["kernel_source"] and entry["columns"])


def _read(path: Path, machine: Machine) -> dict[str, dict[str, Entry]]:
    try:
        ledger = json.loads(path.read_bytes())
        if ledger["format_version"] > FORMAT_VERSION:
            raise Failure(f"{path} is of a newer release; upgrade servecast")
        tables = {plan["table"]: dict(plan["cases"]) for plan in ledger["plans"]}
        entries = [entry for cases in tables.values() for entry in cases.values()]
        if not all(map(_is_sound, entries)) or not tables.keys() <= FAMILIES.keys():
            raise ValueError
        device = ledger["device"]
    except (ValueError, KeyError, TypeError):
        raise Failure(f"{path} is damaged; remove its folder to measure it again") from None
    if device != machine.device:
        raise Failure(f"{path} is of a {device}, not this {machine.device}; use another folder")
    return tables


class Ledger:
    """The cases of one system and one release of PyTorch, from every plan so far."""

    def __init__(self, root: Path, system: str, machine: Machine) -> None:
        self._system_folder = root / "data" / system
        self._machine = machine
        self._tables: dict[str, dict[str, Entry]] = {}
        for family in sorted(set(FAMILIES.values())):
            folder = self._folder(family)
            if (folder / _LEDGER).exists():
                self._tables |= _read(folder / _LEDGER, machine)
            elif any(folder.glob("*.parquet")):
                raise Failure(f"{folder} has tables but no {_LEDGER}; use another --output-dir")

    def add(self, cases: Iterable[Case]) -> None:
        for case in cases:
            self._tables.setdefault(case.table, {}).setdefault(case.id, {"status": "unattempted"})

    def entry(self, case: Case) -> Entry:
        return self._tables[case.table][case.id]

    def record(self, case: Case, outcome: Outcome) -> None:
        self._tables[case.table][case.id] = (
            {"status": "failed", "error": outcome.error}
            if outcome.error
            else {
                "status": "done",
                "columns": case.columns,
                "kernel_source": outcome.kernel,
                "latency": outcome.latency_ms,
            }
        )

    def save(self) -> None:
        for family in sorted({FAMILIES[table] for table in self._tables}):
            folder = self._folder(family)
            folder.mkdir(parents=True, exist_ok=True)
            tables = sorted(table for table in self._tables if FAMILIES[table] == family)
            plans = [self._plan(table) for table in tables]
            ledger = {"format_version": FORMAT_VERSION, "device": self._machine.device}
            _replace(folder / _LEDGER, json.dumps(ledger | {"plans": plans}).encode())
            written = {plan["table"]: self._write_table(folder, plan) for plan in plans}
            sidecar = {
                "schema_version": 1,
                "provenance": "local",
                "runtime": {"framework": BACKEND, "version": self._machine.version},
                "tables": {table: about for table, about in written.items() if about},
            }
            _replace(folder / "collection_meta.yaml", yaml.safe_dump(sidecar).encode())

    def _folder(self, family: str) -> Path:
        return self._system_folder / family / BACKEND / self._machine.version

    def _plan(self, table: str) -> dict[str, Any]:
        cases = self._tables[table]
        digest = hashlib.sha256("\n".join(sorted(cases)).encode()).hexdigest()
        return {"table": table, "case_plan_hash": f"sha256:{digest}", "cases": cases}

    def _write_table(self, folder: Path, plan: dict[str, Any]) -> dict[str, Any] | None:
        """Gives its entry in the sidecar; a table without rows has neither."""
        table, entries = plan["table"], plan["cases"].values()
        origin = {
            "framework": BACKEND,
            "version": self._machine.version,
            "device": self._machine.device,
            "op_name": table.removesuffix("_perf"),
        }
        rows = [
            origin | entry["columns"] | {key: entry[key] for key in ("kernel_source", "latency")}
            for entry in entries
            if entry["status"] == "done"
        ]
        if not rows:
            return None
        sink = pyarrow.BufferOutputStream()
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), sink, compression="zstd")
        content = sink.getvalue().to_pybytes()
        _replace(folder / f"{table}.parquet", content)
        statuses = Counter(entry["status"] for entry in entries)
        return {
            "status": "partial" if statuses["unattempted"] else "complete",
            "rows": len(rows),
            "case_plan_hash": plan["case_plan_hash"],
            "data_sha256": hashlib.sha256(content).hexdigest(),
        }
