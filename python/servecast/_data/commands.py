"""`servecast data import` and `audit`. The command hands its flags over as one JSON object."""

import json
import posixpath
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from servecast._data.audit import Audit
from servecast._data.store import is_store, replacing, tables_in, write_store
from servecast._data.table_audit import Finding
from servecast._data.tree import TABLE_SUFFIX, Tree
from servecast._parts import Failure

MANIFEST = "audit_manifest.json"
_STORE = "tables.store"
_MANIFEST_VERSION = 1
_SHOWN = 12  # findings of one check


def _printable(line: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"servecast: warning: {_printable(warning)}", file=sys.stderr)


def _check_target(path: Path, kind: str, own_name: str, is_of_kind: Callable[[Path], bool]) -> None:
    """A file with servecast's own name for it may be replaced however damaged it is."""
    if not path.exists():
        return
    if not path.is_file() or not (
        path.name == own_name or path.stat().st_size == 0 or is_of_kind(path)
    ):
        raise Failure(f"{path} is not a {kind}, so it is not replaced; choose another file", 2)


def _import(flags: dict[str, Any]) -> int:
    store = Path(flags["store"])
    _check_target(store, "store", _STORE, is_store)
    replaces = store.exists()
    before = tables_in(store) if replaces else set()
    summary = write_store([Tree(path) for path in flags["trees"]], store)
    _warn(summary.warnings)
    if dropped := before - tables_in(store):
        systems = ", ".join(sorted({table[0] for table in dropped}))
        loss = f"this drops {_counted(len(dropped), 'table')} that the store had, for {systems}"
        _warn([f"{loss}; to keep several trees, name them all in one import"])
    print(f"Imported {_counted(summary.tables, 'table')} with {_counted(summary.rows, 'row')},")
    print(f"  for {', '.join(sorted(summary.systems))},")
    print(f"  into {store}{', in place of what was there' if replaces else ''}.")
    return 0


def _is_manifest(path: Path) -> bool:
    try:
        manifest = json.loads(path.read_bytes())
    except ValueError:
        return False
    return isinstance(manifest, dict) and {"format_version", "sidecars"} <= manifest.keys()


def _drift(audit: Audit, path: Path) -> list[Finding] | None:
    """None if the file is no manifest of this version."""
    try:
        manifest = json.loads(path.read_bytes())
        return audit.drift(manifest) if manifest["format_version"] == _MANIFEST_VERSION else None
    except (ValueError, KeyError, TypeError, AttributeError):
        return None


def _write_manifest(audit: Audit, path: Path) -> None:
    manifest = {
        "format_version": _MANIFEST_VERSION,
        "tables": audit.tables,
        "sidecars": audit.sidecars,
        "plans": audit.plans,
    }
    with replacing(path) as file:
        file.write(json.dumps(manifest, indent=1).encode() + b"\n")


def _duplicates(audit: Audit) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for finding in audit.findings:
        if finding.check == "duplicate_keys":
            counts[posixpath.basename(finding.path).removesuffix(TABLE_SUFFIX)] += finding.count
    return dict(counts.most_common())


def _section(title: str, findings: list[Finding]) -> Iterator[str]:
    for check in dict.fromkeys(finding.check for finding in findings):
        alike = sorted((f for f in findings if f.check == check), key=lambda f: -f.count)
        yield f"{title}: {check.replace('_', ' ')}"
        yield from (f"  {finding.path}: {finding.message}" for finding in alike[:_SHOWN])
        if len(alike) > _SHOWN:
            yield f"  and {len(alike) - _SHOWN} more, which --format json lists"
        yield ""


def _lines(audit: Audit, report: dict[str, Any]) -> Iterator[str]:
    hard = [finding for finding in audit.findings if finding.is_hard]
    advice = [finding for finding in audit.findings if not finding.is_hard]
    yield from _section("Advisory", advice)
    yield from _section("Anomaly", hard)
    if report["duplicate_keys"]:
        yield "Duplicate keys, by kind of table"
        yield from (f"  {count:>9,}  {table}" for table, count in report["duplicate_keys"].items())
        yield ""
    for plan in audit.plans:
        counts = "{done} done, {failed} failed, {unattempted} unattempted".format_map(plan)
        yield f"{plan['path']}: {plan['table']}: {counts}"
    size = f"{_counted(report['tables'], 'table')} with {_counted(report['rows'], 'row')}"
    verdict = "Failed" if hard else "Passed"
    yield f"{verdict}: {size}; hard anomalies {len(hard)}, advisories {len(advice)}."


def _audit(flags: dict[str, Any]) -> int:
    tree = Tree(flags["tree"])
    if flags["write"] and tree.wheel and not flags["manifest"]:
        raise Failure("--write cannot save into a wheel; add --manifest FILE", 2)
    manifest = Path(flags["manifest"] or Path(tree.given) / MANIFEST)
    if flags["write"]:
        _check_target(manifest, "manifest", MANIFEST, _is_manifest)
    audit = Audit(tree)
    if flags["write"]:
        accepted = _drift(audit, manifest) if manifest.exists() else None
        audit.findings += [replace(finding, is_hard=False) for finding in accepted or []]
        _write_manifest(audit, manifest)
    elif flags["manifest"] or manifest.is_file():
        if (drift := _drift(audit, manifest)) is None:
            raise Failure(f"{manifest} is no manifest of this version; make one with --write")
        audit.findings += drift
    report = {
        "passed": not any(finding.is_hard for finding in audit.findings),
        "tables": len(audit.tables),
        "rows": sum(entry.get("rows", 0) for entry in audit.tables.values()),
        "duplicate_keys": _duplicates(audit),
        "plans": audit.plans,
        "findings": [asdict(finding) for finding in audit.findings],
    }
    if flags["json"]:
        print(json.dumps(report, indent=1))
    else:
        print("\n".join(map(_printable, _lines(audit, report))))
        if flags["write"]:
            print(f"Saved {manifest}.")
    return 0 if report["passed"] else 1


def _convert() -> int:
    """For a tree in `systems_paths`: reads its path and the store's, and prints any failure."""
    tree, store = (sys.stdin.readline().removesuffix("\n") for _ in range(2))
    try:
        _warn(write_store([Tree(tree)], Path(store)).warnings)
    except (Failure, OSError) as error:
        print(_printable(str(error)))
        return 1
    return 0


def main(arguments: list[str]) -> int:
    if not arguments:
        return _convert()
    return {"import": _import, "audit": _audit}[arguments[0]](json.loads(arguments[1]))
