"""A real Ray cluster, all on this machine's loopback."""

import contextlib
import os
import sys
import tempfile
from pathlib import Path

import pytest

NODE = {"num_cpus": 1, "object_store_memory": 100 << 20}


@contextlib.contextmanager
def ray_cluster(size):
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory(prefix="ray") as home, pytest.MonkeyPatch.context() as patch:
        # Without this file, Ray's head asks the metadata addresses of clouds where it runs.
        Path(home, "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        for name in ("HOME", "RAY_TMPDIR", "TMPDIR"):
            patch.setenv(name, home)
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps it on loopback
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("PYTHONPATH", os.pathsep.join(filter(None, sys.path)))
        from ray.cluster_utils import Cluster  # it reads the variables above

        nodes = Cluster()
        try:
            quick_to_notice = {"health_check_period_ms": 200, "health_check_initial_delay_ms": 0}
            nodes.add_node(**NODE, include_dashboard=False, _system_config=quick_to_notice)
            for _ in range(size - 1):
                nodes.add_node(**NODE)
            assert nodes.address.startswith("127.0.0.1:")
            yield nodes
        finally:
            nodes.shutdown()
