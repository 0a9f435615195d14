"""What a store says beside its rows. src/perfdata/sources.cpp reads these records.

A record is a system (or `*`), a kind of record, and its fields.
"""

from collections.abc import Callable, Iterator
from typing import Any

from packaging.version import InvalidVersion, Version

from servecast._data.sidecars import META, Sidecars
from servecast._data.tree import TABLE_SUFFIX, BadYamlError, Folder, Tree
from servecast._parts import Failure

Record = tuple[object, ...]


def rank_of(version: str) -> str:
    """Text that sorts as versions do under PEP 440; empty for one that does not parse."""
    try:
        parsed = Version(version)
    except InvalidVersion:
        return ""
    numbers = [parsed.epoch, *parsed.release, *[0] * (5 - len(parsed.release))]
    if parsed.pre:
        pre = f"{parsed.pre[0][0]}{parsed.pre[1]:08}"
    else:
        pre = "0" if parsed.dev is not None and parsed.post is None else "z"
    post = "0" if parsed.post is None else f"1{parsed.post:08}"
    dev = "1" if parsed.dev is None else f"0{parsed.dev:08}"
    return f"{''.join(f'{number:08}' for number in numbers)}.{pre}.{post}.{dev}{parsed.local or ''}"


def folder_records(tree: Tree, folder: Folder, sidecars: Sidecars) -> Iterator[Record]:
    release = (folder.backend, folder.version)
    if folder.tables or sidecars.donors:
        yield folder.system, "release", *release, rank_of(folder.version)
    for table, donor in sidecars.donors:
        yield folder.system, "reuse", *release, table, donor
    # A doubt names a family and a table, or `*`. Those marked strict stop strict provenance.
    family = folder.family or "*"
    for name, fault in sidecars.faults.items():
        place = tree.place(f"{folder.path}/{name}")
        yield folder.system, "doubt", *release, family, "*", "strict", f"{place}: {fault}"
    for table in folder.tables if META not in sidecars.faults else ():
        if table not in sidecars.tables:
            doubt = f"{tree.place(folder.table_path(table))} is not listed in a {META}"
            level = "lenient" if sidecars.is_legacy else "strict"
            yield folder.system, "doubt", *release, family, table, level, doubt


def _slots(tree: Tree, document: dict[Any, Any]) -> Iterator[Record]:
    defaults, overrides = document.get("defaults") or {}, document.get("overrides") or {}
    systems = {folder.system for folder in tree.folders}
    for backend in sorted({folder.backend for folder in tree.folders}):
        own = {system: (overrides.get(system) or {}).get(backend) for system in systems}
        for system in sorted(systems):
            slots = own[system] or defaults.get(backend) or {}
            peers = {system} if own[system] else {name for name in systems if not own[name]}
            versions = {
                name: str(slots[name]) for name in ("current", "previous") if slots.get(name)
            }
            releases = (f for f in tree.folders if f.backend == backend and f.system in peers)
            newest = max({f.version for f in releases if f.tables}, key=rank_of, default="")
            if "current" in versions and rank_of(newest) > rank_of(versions["current"]):
                versions["next"] = newest
            for name, version in versions.items():
                yield system, "slot", backend, name, version, rank_of(version)


def _shares(_: Tree, document: dict[Any, Any]) -> Iterator[Record]:
    for group in document.get("groups") or []:
        if group["tier"] in ("shared", "shared_fallback") and len(group["frameworks"]) > 1:
            table = group["op_file"].removesuffix(TABLE_SUFFIX)
            yield "*", "share", table, group["kernel_source"], group["tier"], *group["frameworks"]


def _lanes(tree: Tree, document: dict[Any, Any]) -> Iterator[Record]:
    for backend, releases in document.items():
        for version, lanes in releases.items() if backend != "architectures" else ():
            for system, sheet in tree.systems.items():
                if lane := lanes.get((sheet.get("gpu") or {}).get("sm_version")):
                    yield system, "lane", backend, rank_of(str(version)), lane


def _collectives(tree: Tree, system: str) -> Iterator[Record]:
    misc = tree.systems[system].get("misc")
    for library in ("nccl", "oneccl"):
        if isinstance(misc, dict) and (version := misc.get(f"{library}_version")):
            yield system, "slot", library, "current", version, rank_of(str(version))


_FILES: dict[str, Callable[[Tree, dict[Any, Any]], Iterator[Record]]] = {
    "query_versions.yaml": _slots,
    "perf_data_reuse_manifest.yaml": _shares,
    "attention_lane_defaults.yaml": _lanes,
}


def tree_records(tree: Tree) -> list[Record]:
    records = [record for system in tree.systems for record in _collectives(tree, system)]
    for name, read in _FILES.items():
        try:
            records += read(tree, tree.mapping(name))
        except BadYamlError as error:
            raise Failure(f"{tree.place(name)}: {error}") from None
        except (AttributeError, KeyError, TypeError) as error:
            raise Failure(f"{tree.place(name)}: it is not laid out as expected ({error})") from None
    return records
