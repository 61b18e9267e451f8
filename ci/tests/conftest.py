"""Fixtures for tests on the real stack. They use build/stage, or the tree at LAMBDABED_STAGE."""

import contextlib
import os
import signal
import tempfile
from pathlib import Path

import pytest

import harness
import slurm

# A shell starts a background job with SIGINT ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def lambdabed():
    """lambdabed("validate", "star-2", status=0) returns the finished process."""
    assert harness.COMMAND.exists(), f"{harness.COMMAND} is missing; run `make` first"
    return harness.lambdabed


@pytest.fixture(scope="session")
def root():
    """For a test that starts clusters, as root or in a user namespace."""
    if not os.access("/dev/net/tun", os.R_OK | os.W_OK):
        pytest.skip("starting a cluster needs access to /dev/net/tun")


@pytest.fixture(scope="session")
def real_root():
    if os.geteuid() != 0:
        pytest.skip("it needs root: to act as another user, to mount, or for its tools on hosts")


@pytest.fixture
def public_folder():
    """Unlike tmp_path, other users can reach it and write to it."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


@pytest.fixture
def run(lambdabed, root, tmp_path):
    """run("star-2", "--report", path, "--", "true") takes a shipped name or YAML text."""

    def run_on(topology, *words, **options):
        return lambdabed("run", harness.topology_argument(topology, tmp_path), *words, **options)

    return run_on


def _bring_up(folder):
    clusters = []

    def up_with(topology, *words, **options):
        cluster = harness.Cluster()
        clusters.append(cluster)
        cluster.verb("up", harness.topology_argument(topology, folder), *words, **options)
        return cluster

    yield up_with
    endings = [cluster.verb("down", status=None) for cluster in clusters]
    assert [ending.stderr for ending in endings if ending.returncode != 0] == []


@pytest.fixture
def up(lambdabed, root, tmp_path):
    """up("star-2", "--plan", "none") gives a harness.Cluster, from a shipped name or YAML text.

    It is taken down after the test.
    """
    yield from _bring_up(tmp_path)


@pytest.fixture(scope="module")
def up_for_module(lambdabed, root, tmp_path_factory):
    """The same, for a fixture that a whole file's tests share."""
    yield from _bring_up(tmp_path_factory.mktemp("topologies"))


@pytest.fixture(scope="module")
def start_slurm(lambdabed, real_root, tmp_path_factory):
    """start_slurm("--node", 0, "--set", "KillWait=5") gives a slurm.Slurm for the file's tests."""
    with contextlib.ExitStack() as clusters:
        yield lambda *options: clusters.enter_context(
            slurm.started(tmp_path_factory.mktemp("home"), *options))
