"""The command: plans, measures what the ledger lacks, and says how it went."""

import json
import re
import shlex
import sys
import time
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from servecast._collect.ledger import BACKEND, Ledger, locked
from servecast._collect.plan import Case, Plan, make_plan
from servecast._collect.team import Bench, Machine, OpenBench, Outcome, Seat, Team
from servecast._parts import Failure

_DEFAULT_TIMEOUT_SECONDS = 120
_SAVE_EVERY_SECONDS = 5
_STATUSES = ("done", "failed", "unattempted")
# Words in a GPU's name that set it apart from its namesake, in speed or in size.
_VARIANTS = {"pcie", "nvl", "mig", "laptop", "40gb", "d"}


def _system_of(request: Mapping[str, Any], machine: Machine) -> str:
    """Times are filed under the GPU that they were measured on, and never under another."""
    if request.get("device") == "cpu":
        return "cpu"
    name = str(request["hardware"])
    if Path(name).is_file():
        return Path(name).stem
    wanted = set(name.split("_")) - {"sxm"}  # which the driver's name often lacks
    found = set(re.split(r"[^a-z0-9]+", machine.device.lower()))
    if not wanted <= found or (found - wanted) & _VARIANTS:
        raise Failure(
            f"this machine's GPU is {machine.device}, not {name}; correct --hardware, "
            "or describe the GPU in a file",
            2,
        )
    return name


def _measure(
    cases: list[Case], team: Team, machine: Machine, ledger: Ledger, timeout_seconds: float
) -> None:
    saved_at = time.monotonic()
    unstartable: set[int] = set()  # sizes of teams; their other cases stay unattempted
    try:
        for number, case in enumerate(cases, 1):
            if sys.stderr.isatty():
                print(
                    f"\r\x1b[K{case.table}: case {number} of {len(cases)}", end="", file=sys.stderr
                )
            if case.ranks in unstartable:
                continue
            if case.ranks > machine.devices:
                outcome = Outcome(error=f"needs {case.ranks} GPUs, and there are {machine.devices}")
            else:
                try:
                    outcome = team.measure(case, timeout_seconds)
                except Failure as failure:
                    outcome = Outcome(error=str(failure))
                    unstartable.add(case.ranks)
            ledger.record(case, outcome)
            if time.monotonic() - saved_at > _SAVE_EVERY_SECONDS:
                ledger.save()
                saved_at = time.monotonic()
    finally:
        ledger.save()
        if sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr)


def _print_omissions(plan: Plan) -> None:
    if plan.omitted:
        print("\nNot measured, so left to other tables or the fitted model:")
        print("".join(f"  {what}\n" for what in plan.omitted), end="")


def _print_plan(plan: Plan) -> None:
    print(f"The plan has {len(plan.cases):,} cases.\n")
    for table, count in Counter(case.table for case in plan.cases).items():
        print(f"  {table:<28}{count:>8,}")
    _print_omissions(plan)


def _print_outcome(plan: Plan, ledger: Ledger) -> None:
    counts = Counter((case.table, ledger.entry(case)["status"]) for case in plan.cases)
    print(f"\n  {'':<28}" + "".join(f"{status:>13}" for status in _STATUSES))
    for table in dict.fromkeys(case.table for case in plan.cases):
        print(f"  {table:<28}" + "".join(f"{counts[table, status]:>13,}" for status in _STATUSES))
    errors = Counter((case.table, ledger.entry(case).get("error")) for case in plan.cases)
    failures = [(key, count) for key, count in errors.most_common() if key[1]]
    if failures:
        print("\nThe commonest failures; --retry-failed tries them again:")
    for (table, error), count in failures[:5]:
        print(f"  {count:,} of {table}: {error}")
    _print_omissions(plan)


def collect(request: Mapping[str, Any], open_bench: OpenBench) -> int:
    plan = make_plan(request)
    if not plan.cases:
        causes = "".join(f"; it cannot measure {what}" for what in plan.omitted)
        raise Failure(f"this model and layout have nothing of that kind to collect{causes}", 2)
    if request.get("dry_run"):
        _print_plan(plan)
        return 0

    root = Path(request["folder"])
    wanted = ("unattempted", "failed") if request.get("retry") else ("unattempted",)
    team = Team(open_bench)
    try:
        machine = team.start()
        system = _system_of(request, machine)
        with locked(root):
            ledger = Ledger(root, system, machine)
            ledger.add(plan.cases)
            cases = [case for case in plan.cases if ledger.entry(case)["status"] in wanted]
            print(
                f"Measuring {len(cases):,} of {len(plan.cases):,} cases on {machine.device} "
                f"with {BACKEND} {machine.version}.",
                flush=True,
            )
            _measure(cases, team, machine, ledger, request.get("timeout", _DEFAULT_TIMEOUT_SECONDS))
    finally:
        team.stop()

    _print_outcome(plan, ledger)
    done = sum(ledger.entry(case)["status"] == "done" for case in plan.cases)
    if done and system == "cpu":
        print(f"\nThese are a CPU's eager times, in {root / 'data' / system}. No GPU uses them.")
    elif done:
        paths = shlex.quote(f"engine.systems_paths={json.dumps(['default', str(root)])}")
        print("\nTo predict with these tables, after any that you have imported, add:")
        print(f"  --set engine.estimation_mode=op_level --set {paths}")
    return 0 if done == len(plan.cases) else 1


def main(arguments: list[str]) -> int:
    request = json.loads(arguments[0])

    def open_bench(seat: Seat) -> Bench:
        from servecast._collect.bench import TorchBench  # loads PyTorch, in the team alone

        return TorchBench(request.get("device", "cuda"), seat)

    return collect(request, open_bench)
