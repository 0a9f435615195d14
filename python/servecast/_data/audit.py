"""Checks that a tree's tables are sound, and are what its other files say they are."""

import hashlib
import json
import posixpath
from collections import Counter
from typing import Any

from servecast._data.catalog import tree_records
from servecast._data.kinds import KINDS
from servecast._data.sidecars import META, REUSE, Sidecars, read_sidecars
from servecast._data.table_audit import Finding, TableAudit
from servecast._data.tree import Folder, Tree

LEDGER = "collection_ledger.json"
_STATUSES = ("done", "failed", "unattempted")
_OLD_MARKERS = {"INCOMPLETE.txt", "SHARED_LAYER_REUSE.txt"}
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError)


class Audit:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.findings: list[Finding] = []
        self.tables: dict[str, dict[str, Any]] = {}  # what a manifest keeps, by path
        self.sidecars: dict[str, str] = {}  # likewise, their hashes
        self.plans: list[dict[str, Any]] = []
        tree_records(tree)
        for folder in {folder.path: folder for folder in tree.folders}.values():
            if tree.covers(folder.path):
                self._check_folder(folder)
        for name in sorted(tree.names):
            if name.endswith("-collection-report.json") and tree.covers(name):
                self._check_report(name)

    def drift(self, manifest: dict[str, Any]) -> list[Finding]:
        def hashes(tables: dict[str, Any], sidecars: dict[str, str]) -> dict[str, str]:
            files = {**{path: entry["sha256"] for path, entry in tables.items()}, **sidecars}
            return {path: digest for path, digest in files.items() if self.tree.covers(path)}

        then = hashes(manifest["tables"], manifest["sidecars"])
        now = hashes(self.tables, self.sidecars)
        findings = []
        for path in sorted({path for path, _ in then.items() ^ now.items()}):
            change = "changed" if path in then else "been added"
            change = change if path in now else "gone"
            findings.append(Finding("drift", path, f"it has {change} since the last manifest"))
        return findings

    def _add(self, check: str, path: str, message: str, is_hard: bool = True) -> None:
        self.findings.append(Finding(check, path, message, is_hard=is_hard))

    def _check_folder(self, folder: Folder) -> None:
        sidecars = read_sidecars(self.tree, folder)
        for name in sorted(folder.files & {META, REUSE, LEDGER}):
            path = f"{folder.path}/{name}"
            self.sidecars[path] = hashlib.sha256(self.tree.read(path)).hexdigest()
        for name, fault in sidecars.faults.items():
            self._add("sidecar", f"{folder.path}/{name}", fault)
        for name in sorted(folder.files & _OLD_MARKERS):
            self._add("old_marker", f"{folder.path}/{name}", f"{META} has replaced such files")
        for table in folder.tables:
            self._check_table(folder, table, sidecars)
        for table in sidecars.tables:
            if table not in folder.tables:
                self._add("sidecar", f"{folder.path}/{META}", f"it lists {table}, which is missing")
        self._check_donors(folder, sidecars)
        if LEDGER in folder.files:
            self._check_ledger(folder, sidecars)

    def _check_table(self, folder: Folder, table: str, sidecars: Sidecars) -> None:
        path, kind = folder.table_path(table), KINDS.get(table)
        gpu = self.tree.systems.get(folder.system, {}).get("gpu")
        audit = TableAudit(path, self.tree.read(path), kind, gpu if isinstance(gpu, dict) else {})
        self.tables[path] = audit.entry
        self.findings += audit.findings
        if kind and folder.family not in (None, kind.family):
            self._add("family", path, f"it belongs under {kind.family}")
        if table in sidecars.tables:
            listed = sidecars.tables[table]
            self._compare(path, META, listed.get("rows"), listed.get("data_sha256"))
        elif META not in sidecars.faults:
            self._add("sidecar", path, f"it is not listed in a {META}", not sidecars.is_legacy)

    def _compare(self, path: str, witness: str, rows: object, digest: object) -> None:
        entry = self.tables[path]
        if rows is not None and entry.get("rows", rows) != rows and str(entry["rows"]) != rows:
            self._add("row_count", path, f"it has {entry['rows']} rows, but {witness} says {rows}")
        if digest is not None and str(digest).removeprefix("sha256:") != entry["sha256"]:
            self._add("hash", path, f"its SHA-256 is not the one in {witness}")

    def _check_donors(self, folder: Folder, sidecars: Sidecars) -> None:
        path = f"{folder.path}/{REUSE}"
        if REUSE in folder.files and folder.family == "comm":
            self._add("donor", path, "collectives cannot declare donors")
        for table, version in sidecars.donors:
            wanted = (folder.system, folder.backend, version)
            donors = (f for f in self.tree.folders if (f.system, f.backend, f.version) == wanted)
            if not any(table in donor.tables and not donor.is_vetoed for donor in donors):
                self._add("donor", path, f"its donor {version} has no {table}")

    def _check_report(self, name: str) -> None:
        witness = posixpath.basename(name)
        try:
            for listed in json.loads(self.tree.read(name))["tables"].values():
                path = posixpath.join(posixpath.dirname(name), listed["path"])
                if path in self.tables:
                    self._compare(path, witness, listed.get("rows"), listed.get("sha256"))
                else:
                    self._add("report", name, f"it lists {listed['path']}, which is missing")
        except _MALFORMED:
            self._add("report", name, "it is no collection report", is_hard=False)

    def _check_ledger(self, folder: Folder, sidecars: Sidecars) -> None:
        path = f"{folder.path}/{LEDGER}"
        try:
            ledger = json.loads(self.tree.read(path))
            if ledger["format_version"] != 1:
                self._add("ledger", path, "its format_version must be 1")
                return
            for plan in ledger["plans"]:
                self._check_plan(folder, plan, sidecars.tables.get(plan["table"], {}))
        except _MALFORMED as error:
            self._add("ledger", path, f"it is not a collector's ledger ({error!r})")

    def _check_plan(self, folder: Folder, plan: dict[str, Any], listed: dict[str, Any]) -> None:
        path, table, cases = f"{folder.path}/{LEDGER}", plan["table"], plan["cases"]
        found = Counter(case["status"] for case in cases.values())
        counts = {status: found[status] for status in _STATUSES}
        self.plans.append({"path": path, "table": table, "cases": len(cases), **counts})
        digest = hashlib.sha256("\n".join(sorted(cases)).encode()).hexdigest()
        rows = self.tables.get(folder.table_path(table), {}).get("rows", 0)
        if plan["case_plan_hash"] != f"sha256:{digest}":
            self._add("ledger", path, f"the cases of {table} do not have their plan's hash")
        if sum(counts.values()) != len(cases):
            self._add("ledger", path, f"some cases of {table} are not {' or '.join(_STATUSES)}")
        if rows < counts["done"]:
            self._add("ledger", path, f"{counts['done']} cases are done; {table} has {rows} rows")
        if counts["unattempted"] and listed.get("status") == "complete":
            self._add("ledger", path, f"{table} is called complete, with cases unattempted")
