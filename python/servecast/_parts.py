"""`servecast-python PART ARGUMENT...`: runs a command that is written in Python.

The servecast command checks the flags and then becomes this program.
"""

import importlib
import signal
import sys

# Each part's module, which has `main(arguments) -> int`, and the extra that it needs.
PARTS = {
    "collect": ("servecast._collect.command", "collect"),
    "data": ("servecast._data.commands", "parquet"),
}


class Failure(Exception):  # noqa: N818
    """A message for the user, with an exit status: 1 for bad input, 2 for bad flags."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


def _fail(message: str, status: int) -> int:
    print(f"servecast: {message}", file=sys.stderr)
    return status


def main() -> int:
    if len(sys.argv) < 2 or sys.argv[1] not in PARTS:
        return _fail("servecast-python is run by the servecast command", 2)
    module, extra = PARTS[sys.argv[1]]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that parts clean up
    try:
        return int(importlib.import_module(module).main(sys.argv[2:]))
    except ModuleNotFoundError as error:
        return _fail(f"this needs {error.name}; run: pip install 'servecast[{extra}]'", 1)
    except Failure as failure:
        return _fail(str(failure), failure.status)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _fail(f"{place}{error.strerror or error}", 1)
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
