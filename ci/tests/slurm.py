"""Drives the real Slurm of ci/slurm/cluster. conftest.py offers it as a fixture."""

import contextlib
import subprocess
import threading
from pathlib import Path

import harness

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


class Slurm:
    """Its methods take the options of harness.call. Commands start on the login node."""

    def __init__(self, first_process, home):
        self.enter = ["nsenter", "--target", first_process, "--all"]
        self.home = home

    def path_inside(self, path):
        return Path("/home", path.relative_to(self.home))

    def new_folder(self, name):
        """One of the user's that all nodes share, by its path outside."""
        folder = self.home / "user" / name
        self.user("mkdir", self.path_inside(folder))
        return folder

    def root(self, *words, **options):
        return harness.call(*self.enter, *words, **options)

    def words_of_user(self, words, cwd):
        place = [f"--chdir={self.path_inside(cwd)}"] if cwd else []
        return harness.words_of(*self.enter, "slurm-user", *place, *words)

    def user(self, *words, cwd=None, **options):
        """The words may begin with NAME=VALUE."""
        return harness.call(*self.words_of_user(words, cwd), **options)

    @contextlib.contextmanager
    def background(self, *words, cwd=None):
        """Gives a Popen with a method signal(), since nsenter passes no signal on."""
        with subprocess.Popen(self.words_of_user(words, cwd), stdin=subprocess.DEVNULL,
                              **PIPES) as process:
            process.signal = lambda name: harness.call("kill", "-s", name, child_of(process.pid))
            deadline = threading.Timer(harness.TIMEOUT, process.signal, ["KILL"])
            deadline.start()
            try:
                yield process
            finally:
                deadline.cancel()
                if process.poll() is None:
                    process.signal("KILL")

    def node(self, name, *words, **options):
        """node("n1", "crash"), node("n1", "boot") or node("n1", "run", COMMAND...), as root."""
        return self.root("slurm-node", name, *words, **options)

    def queue(self):
        """The tasks that have not ended, as "ID NODE"."""
        return self.user("squeue", "--noheader", "--array", "--format=%i %N").stdout.splitlines()


def child_of(pid):
    return int(harness.call("pgrep", "--parent", pid).stdout)


@contextlib.contextmanager
def started(home, *options):
    """The options are those of ci/slurm/cluster."""
    words = harness.words_of(harness.ROOT / "ci/slurm/cluster", "--stage", harness.STAGE, *options,
                             home, "sh", "-c", "echo ready; exec cat")
    with subprocess.Popen(words, stdin=subprocess.PIPE, **PIPES) as cluster:
        assert cluster.stdout.readline() == "ready\n", cluster.stderr.read()
        yield Slurm(child_of(cluster.pid), home)
