"""Servers of the command under test, on loopback ports of their own choice."""

import os
import re
import subprocess
import tempfile
import time
import urllib.request

SAMPLE = re.compile(r"^([^#\s{]+)(?:\{(.*)\})? (\S+)$", re.MULTILINE)


class Server:
    """`servecast ARGS --port 0`, until the end of a `with` block."""

    def __init__(self, servecast, *args, env=None):
        self.errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [servecast.path, *map(str, args), *([] if "--port" in args else ["--port", "0"])],
            cwd=servecast.folder,
            env={**os.environ, "HF_HUB_OFFLINE": "1", **(env or {})},
            stdout=subprocess.PIPE,
            stderr=self.errors,
            text=True,
        )
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.log()
        self.port = int(self.url.rsplit(":", 1)[1])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
        self.errors.close()

    def log(self):
        """What it has written to standard error."""
        return os.pread(self.errors.fileno(), 1 << 20, 0).decode()

    def metric(self, name, **labels):
        """The sum of the samples with that name and those labels."""
        with urllib.request.urlopen(self.url + "/metrics", timeout=30) as page:
            samples = SAMPLE.findall(page.read().decode())
        return sum(
            float(value)
            for found, text, value in samples
            if found == name and all(f'{key}="{wanted}"' in text for key, wanted in labels.items())
        )


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
