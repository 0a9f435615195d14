"""The functions that make many runs."""

import contextlib
import functools
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from servecast import _core
from servecast._core import Error
from servecast._inputs import Config, make_request, split_config, vary_texts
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
    threads: how many runs to make at a time; by default one for each CPU.
    ray: the address of a Ray cluster to make them on instead.

    A variant that fails keeps its row. Raises `servecast.Error` if all do.
    """
    sources = []
    for number, config in enumerate(configs, 1):
        path, text = split_config(config.configuration if isinstance(config, Run) else config)
        sources.append((f"config {number}" if path is None else path, text))
    rows = next((run._trace_rows for run in configs if isinstance(run, Run)), None)
    study = functools.partial(_core.compare, sources, vary_texts(vary or {}))
    return Comparison(_run(study, make_request(None, set, flags, rows), threads, ray))
