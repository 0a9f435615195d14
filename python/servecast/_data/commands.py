"""`servecast data import` and `audit`. The command hands its flags over as one JSON object."""

import json
import posixpath
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from servecast._data.audit import Audit
from servecast._data.store import replacing, write_store
from servecast._data.table_audit import Finding
from servecast._data.tree import TABLE_SUFFIX, Tree
from servecast._parts import Failure

MANIFEST = "audit_manifest.json"
_MANIFEST_VERSION = 1
_SHOWN = 12  # findings of one check


def _printable(line: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _import(flags: dict[str, Any]) -> int:
    store = Path(flags["store"])
    replaces = store.exists()
    summary = write_store([Tree(path) for path in flags["trees"]], store)
    for warning in summary.warnings:
        print(f"servecast: warning: {_printable(warning)}", file=sys.stderr)
    print(f"Imported {_counted(summary.tables, 'table')} with {_counted(summary.rows, 'row')},")
    print(f"  for {', '.join(sorted(summary.systems))},")
    print(f"  into {store}{', in place of what was there' if replaces else ''}.")
    return 0


def _read_manifest(audit: Audit, path: Path) -> None:
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["format_version"] != _MANIFEST_VERSION:
            raise ValueError
        audit.check_drift(manifest)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Failure(f"{path} is no manifest of this version; renew it with --write") from None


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
    audit = Audit(tree)
    if flags["write"]:
        _write_manifest(audit, manifest)
    elif flags["manifest"] or manifest.is_file():
        _read_manifest(audit, manifest)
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
        write_store([Tree(tree)], Path(store))
    except (Failure, OSError) as error:
        print(_printable(str(error)))
        return 1
    return 0


def main(arguments: list[str]) -> int:
    if not arguments:
        return _convert()
    return {"import": _import, "audit": _audit}[arguments[0]](json.loads(arguments[1]))
