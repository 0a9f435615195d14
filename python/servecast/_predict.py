import json
import math
import numbers
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from servecast import _core
from servecast._inputs import Config, make_request


def _rows(jsonl: str) -> list[dict[str, Any]]:
    # Not splitlines(), which also splits at separators that JSON allows inside a string.
    return [json.loads(row) for row in jsonl.split("\n")[:-1]]


class Run:
    """The results of one prediction. It shows as the table that the command prints."""

    def __init__(self, run: _core.Run, trace_rows: str | None, sample_interval_ms: float) -> None:
        self._run = run
        self._trace_rows = trace_rows
        self._sample_interval_ms = sample_interval_ms

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The metrics of prediction.json."""
        return dict(json.loads(self._run.summary_json()))

    @cached_property
    def requests(self) -> list[dict[str, Any]]:
        """The rows of requests.jsonl, ready for `pandas.DataFrame`."""
        return _rows(self._run.requests_jsonl())

    @property
    def explanation(self) -> dict[str, Any] | None:
        """The `causes` of the slowest requests and their `remedies`; None without `explain`."""
        return self.summary.get("explanation")

    @cached_property
    def telemetry(self) -> dict[str, Any]:
        """The manifest of `--capture-telemetry`, and its `requests`, `samples` and `lifecycle`.

        Those are lists of every record. The first use repeats the run, to watch it.
        """
        streams = self._run.telemetry(self._sample_interval_ms)
        manifest = dict(json.loads(streams.pop("manifest")))
        return manifest | {name: _rows(jsonl) for name, jsonl in streams.items()}

    @cached_property
    def kv_events(self) -> list[dict[str, Any]]:
        """The rows of kv-events.jsonl. The first use repeats the run, to watch it."""
        return _rows(self._run.kv_events_jsonl())

    @cached_property
    def configuration(self) -> dict[str, Any]:
        """The content of resolved.yaml: every key, with what servecast chose."""
        return dict(json.loads(self._run.configuration_json()))

    def __repr__(self) -> str:
        return self._run.text().rstrip()

    def _repr_html_(self) -> str:
        return self._run.html()


def predict(
    config: Config | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    explain: bool = False,
    telemetry_sample_interval_ms: float = 1000,
    **flags: Any,
) -> Run:
    """Run `servecast predict`, writing and printing nothing.

    config: the path of a YAML file, or its content as a dict.
    flags: the command's shorthand flags, with `_` for `-`, such as `model`, `hardware`, `tp`,
        `replicas`, `isl`, `osl`, `rate` and `server_command`. One that may be repeated, such as
        `slo`, also takes a list. `trace` is a path, a list of paths, or the trace's rows: dicts,
        or a pandas DataFrame.
    set: values by dotted key, applied last, as by `--set`.
    explain: find why the slowest requests are slow, and simulate remedies: `Run.explanation`.
    telemetry_sample_interval_ms: the simulated time between the samples of `Run.telemetry`.

    Raises `servecast.Error` where the command would fail.
    """
    interval_ms = telemetry_sample_interval_ms
    if not isinstance(interval_ms, numbers.Real) or not 0 < float(interval_ms) < math.inf:
        raise _core.Error(f"telemetry_sample_interval_ms must be above 0, not {interval_ms!r}")
    request, rows = make_request(config, set, flags)
    return Run(_core.predict(request, bool(explain)), rows, float(interval_ms))
