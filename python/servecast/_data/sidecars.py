"""What collection_meta.yaml and reuse.yaml say of the tables beside them."""

from dataclasses import dataclass, field
from typing import Any

from servecast._data.tree import BadYamlError, Folder, Tree

META = "collection_meta.yaml"
REUSE = "reuse.yaml"
_REUSE_FIELDS = ("table", "from_version", "reason", "approved_by")


@dataclass
class Sidecars:
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    is_legacy: bool = False
    donors: list[tuple[str, str]] = field(default_factory=list)  # each table and version
    faults: dict[str, str] = field(default_factory=dict)  # by file; such a file says nothing


def _read_meta(document: dict[Any, Any], into: Sidecars) -> None:
    if document.get("schema_version") not in (1, 2, "1", "2"):
        raise BadYamlError("its schema_version must be 1 or 2")
    runtime, tables = document.get("runtime"), document.get("tables")
    if not isinstance(runtime, dict) or not {"framework", "version"} <= runtime.keys():
        raise BadYamlError("it needs runtime, with framework and version")
    if not isinstance(tables, dict):
        raise BadYamlError("it needs a mapping, tables")
    for table, entry in tables.items():
        if not isinstance(entry, dict) or entry.get("status") not in ("complete", "partial"):
            raise BadYamlError(f"tables.{table}.status must be complete or partial")
    into.tables = tables
    into.is_legacy = document.get("provenance") == "legacy"


def _read_reuse(document: dict[Any, Any], into: Sidecars) -> None:
    entries = document.get("reuse")
    if document.get("schema_version", 1) not in (1, "1") or not isinstance(entries, list):
        raise BadYamlError("it needs schema_version 1 and a list, reuse")
    for number, entry in enumerate(entries, 1):
        for name in _REUSE_FIELDS:
            text = entry.get(name) if isinstance(entry, dict) else None
            if not isinstance(text, str) or not text.strip():
                raise BadYamlError(f"its entry {number} needs {name}, as text")
    into.donors = [(entry["table"], entry["from_version"]) for entry in entries]


def read_sidecars(tree: Tree, folder: Folder) -> Sidecars:
    sidecars = Sidecars()
    for name, read in ((META, _read_meta), (REUSE, _read_reuse)):
        try:
            if name in folder.files:
                read(tree.mapping(f"{folder.path}/{name}"), sidecars)
        except BadYamlError as error:
            sidecars.faults[name] = str(error)
    return sidecars
