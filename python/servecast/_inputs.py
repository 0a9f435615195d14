"""Python values as the text that the command would be given."""

import datetime
import json
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any

from servecast import _core
from servecast._core import Error

Config = str | os.PathLike[str] | Mapping[str, Any]

_ROWS_NAME = "<rows>"  # what messages call a trace that has no file


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, datetime.datetime):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        return value.tolist()
    raise Error(f"cannot use a {type(value).__name__}; give numbers, text, lists and dicts")


to_json = json.JSONEncoder(default=_plain, ensure_ascii=False).encode


def _text(value: Any) -> str:
    return os.fspath(value) if isinstance(value, str | os.PathLike) else to_json(value)


def _each_use(value: Any) -> list[str]:
    """Of a flag that may be repeated: one value, a list of them, or `name=value` from a dict."""
    if isinstance(value, Mapping):
        return [f"{name}={_text(item)}" for name, item in value.items()]
    return [_text(item) for item in (value if isinstance(value, list | tuple) else [value])]


def _flag_texts(flags: Mapping[str, Any]) -> list[tuple[str, str]]:
    uses = []
    for name, value in flags.items():
        is_repeatable = name.replace("_", "-") in _core.REPEATABLE_FLAGS
        if value is not None:
            uses += [(name, use) for use in (_each_use(value) if is_repeatable else [_text(value)])]
    return uses


def as_choices(flags: Mapping[str, Any]) -> dict[str, Any]:
    """For a search, a list is the values to choose from, which the command takes between commas."""
    kept_whole = [*_core.REPEATABLE_FLAGS, "server-command"]
    return {
        name: ",".join(map(_text, value))
        if isinstance(value, list | tuple | range) and name.replace("_", "-") not in kept_whole
        else value
        for name, value in flags.items()
    }


def _override_texts(overrides: Any) -> list[str]:
    if not isinstance(overrides, Mapping):
        raise Error('set takes a dict, such as {"traffic.load.concurrency": 32}')
    return [f"{path}={to_json(value)}" for path, value in overrides.items()]


def vary_texts(vary: Any) -> list[str]:
    if not isinstance(vary, Mapping) or not all(
        isinstance(values, Iterable) and not isinstance(values, str | Mapping)
        for values in vary.values()
    ):
        raise Error('vary takes a dict of lists, such as {"tp": [1, 2, 4]}')
    return [f"{key}={','.join(map(to_json, values))}" for key, values in vary.items()]


def split_config(config: Any) -> tuple[str | None, str | None]:
    """Its path, or its content."""
    if isinstance(config, Mapping):
        return None, to_json(config)
    if config is not None and not isinstance(config, str | os.PathLike):
        raise Error(f"a configuration is a path or a dict, not a {type(config).__name__}")
    return None if config is None else os.fspath(config), None


def _check_cell(column: str, cell: Any) -> None:
    try:
        to_json(cell)
    except Error as error:
        cause = str(error)
        if isinstance(cell, datetime.timedelta):
            cause = "give durations as milliseconds, in pandas by .dt.total_seconds() * 1000"
        raise Error(f"the trace's column {column}: {cause}") from None


def _row_json(row: Any) -> str:
    if isinstance(row, Mapping):
        # pandas marks a missing cell with NaN.
        row = {key: v for key, v in row.items() if not (isinstance(v, float) and math.isnan(v))}
    try:
        return to_json(row)
    except Error:
        if isinstance(row, Mapping):
            for column, cell in row.items():
                _check_cell(column, cell)
        raise


def _split_trace(trace: Any) -> tuple[list[str], str | None]:
    """The paths that `trace` names, and its rows as JSON Lines if it holds them itself."""
    if trace is None:
        return [], None
    if isinstance(trace, str | os.PathLike):
        return [os.fspath(trace)], None
    if hasattr(trace, "columns") and hasattr(trace, "to_dict"):
        trace = trace.to_dict("records")
    if isinstance(trace, Mapping) or not isinstance(trace, Iterable):
        raise Error("trace takes a path, a list of paths, a list of dicts or a pandas DataFrame")
    items = list(trace)
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        return [os.fspath(item) for item in items], None
    return [_ROWS_NAME], "\n".join(map(_row_json, items))


def make_request(
    config: Config | None,
    overrides: Mapping[str, Any] | None,
    flags: Mapping[str, Any],
    rows: str | None = None,
) -> tuple[_core.Request, str | None]:
    """Also gives the rows of the trace: those among `flags`, or `rows` if they have no trace."""
    others = dict(flags)
    commands = _each_use(others.pop("server_command", None) or [])
    if len(commands) > 1 and any(len(command.split()) < 2 for command in commands):
        raise Error("server_command takes whole commands; join a list of words with shlex.join")
    paths, own_rows = _split_trace(others.pop("trace", None))
    rows = own_rows if paths else rows
    uses = _flag_texts(others) + [("trace", path) for path in paths]
    settings = _override_texts(overrides or {})
    return _core.make_request(*split_config(config), commands, uses, settings, rows), rows
