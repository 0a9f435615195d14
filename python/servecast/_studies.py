"""The functions that make many runs."""

import contextlib
import functools
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from servecast import _core
from servecast._core import Error
from servecast._inputs import Config, as_choices, make_request, split_config, vary_texts
from servecast._predict import Run

_MOST_THREADS = 1024


class _Answer:
    def __init__(self, answer: _core.Answer) -> None:
        self._answer = answer

    @functools.cached_property
    def summary(self) -> dict[str, Any]:
        """The content of the command's JSON file."""
        return dict(json.loads(self._answer.json))

    def __repr__(self) -> str:
        return self._answer.text.rstrip()

    def _repr_html_(self) -> str:
        return self._answer.html


class Recommendation(_Answer):
    """What a search found. It shows as the table that the command prints."""

    @property
    def configurations(self) -> list[dict[str, Any]]:
        """The recommended deployments, best first, or the Pareto front. `predict` takes each."""
        by_id = {row["candidate_id"]: row for row in self.summary["candidates"]}
        views = self.summary["views"]
        return [
            by_id[name]["prediction_config"] for name in views["top_n"] or views["pareto_front"]
        ]

    @property
    def rows(self) -> list[dict[str, Any]]:
        """For `pandas.DataFrame`: each candidate's status, score, settings and metrics."""
        return [
            {key: candidate[key] for key in ("candidate_id", "status", "reason", "score")}
            | candidate["config"]
            | candidate["metrics"]
            for candidate in self.summary["candidates"]
        ]


class Capacity(_Answer):
    """The most load that a deployment holds. It shows as the table that the command prints."""

    @property
    def rows(self) -> list[dict[str, Any]]:
        """For `pandas.DataFrame`: the curve of latency against load."""
        return [
            {key: point[key] for key in ("load", "holds", "reason")} | point["metrics"]
            for point in self.summary["points"]
        ]


class Comparison(_Answer):
    """Deployments side by side. It shows as the table that the command prints."""

    @property
    def rows(self) -> list[dict[str, Any]]:
        """For `pandas.DataFrame`: each variant's name, status, differing keys and metrics."""
        differences = self.summary["differences"]
        return [
            {key: variant[key] for key in ("name", "status", "error", "slo_met")}
            | {key: values[index] for key, values in differences.items()}
            | variant["metrics"]
            for index, variant in enumerate(self.summary["variants"])
        ]


def _run(
    study: Callable[..., _core.Answer],
    request: tuple[_core.Request, str | None],
    threads: int | None,
    ray: str | None,
) -> _core.Answer:
    if threads is not None and threads not in range(1, _MOST_THREADS + 1):
        raise Error(f"threads takes an integer from 1 to {_MOST_THREADS}, not {threads!r}")
    inputs, rows = request
    with contextlib.ExitStack() as stack:
        cluster = None
        if ray is not None:
            from servecast._ray import connect

            cluster = stack.enter_context(connect(ray, rows)).run
        return study(inputs, int(threads or 0), cluster)


def recommend(
    config: Config | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    threads: int | None = None,
    ray: str | None = None,
    target: str | None = None,
    max_gpus: int | None = None,
    **flags: Any,
) -> Recommendation:
    """Run `servecast recommend`, writing and printing nothing.

    config, set, flags: as in `predict`. A list gives the values to choose from, as in
        `hardware=["h100", "h200"]`. `slo` takes a list of limits, and `gpu_price` a dict by GPU.
    threads: how many runs to make at a time; by default one for each CPU.
    ray: the address of a Ray cluster to make them on instead.
    target: what to optimize, such as "min_cost" or "pareto"; `slo` implies one.
    max_gpus: the most GPUs in all.

    Raises `servecast.Error`, which says what can be reached, if no deployment is feasible.
    After Ctrl-C, the argument of the `KeyboardInterrupt`, if it has one, is the best so far.
    """
    goal = {"optimization.target": target, "optimization.constraints.max_candidate_gpus": max_gpus}
    if given := {key: value for key, value in goal.items() if value is not None}:
        set = given | dict(set or {})
    request = make_request(config, set, as_choices(flags))
    answer = _run(_core.recommend, request, threads, ray)
    if answer.interrupted:
        raise KeyboardInterrupt(Recommendation(answer))
    return Recommendation(answer)


def capacity(
    config: Config | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    threads: int | None = None,
    ray: str | None = None,
    **flags: Any,
) -> Capacity:
    """Run `servecast capacity`, writing and printing nothing.

    config, set, flags: as in `predict`; `slo` gives the limits that must hold.
    threads, ray: as in `recommend`.

    Raises `servecast.Error` where the command would fail.
    """
    return Capacity(_run(_core.capacity, make_request(config, set, flags), threads, ray))


def compare(
    *configs: Config | Run,
    vary: Mapping[str, Iterable[Any]] | None = None,
    set: Mapping[str, Any] | None = None,
    threads: int | None = None,
    ray: str | None = None,
    **flags: Any,
) -> Comparison:
    """Run `servecast compare`, writing and printing nothing.

    configs: YAML files, folders of saved runs, dicts or `Run`s. The first is the baseline.
    vary: the values to try of flags or dotted keys, such as `{"tp": [1, 2, 4]}`.
    set, flags: as in `predict`. They apply to every configuration.
    threads, ray: as in `recommend`.

    A variant that fails keeps its row. Raises `servecast.Error` if all do.
    """
    sources = []
    for number, config in enumerate(configs, 1):
        path, text = split_config(config.configuration if isinstance(config, Run) else config)
        sources.append((f"config {number}" if path is None else path, text))
    traces = {run._trace_rows for run in configs if isinstance(run, Run)} - {None}
    if len(traces) > 1 and "trace" not in flags:
        raise Error("those runs had different rows as their traces; give the one to use as trace=")
    rows = next(iter(traces), None)
    study = functools.partial(_core.compare, sources, vary_texts(vary or {}))
    return Comparison(_run(study, make_request(None, set, flags, rows), threads, ray))
