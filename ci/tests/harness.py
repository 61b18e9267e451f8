"""Drives the installed command, as a user would. conftest.py offers it as fixtures."""

import json
import os
import pty
import re
import secrets
import select
import shutil
import signal
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STAGE = Path(os.environ.get("LAMBDABED_STAGE", ROOT / "build" / "stage"))
# Unbuffered, Python writes a line in pieces, and the lines of ranks would run together.
NOT_INHERITED = ("SUDO_", "LAMBDABED_", "PYTHONUNBUFFERED")
COMMAND = STAGE / "bin" / "lambdabed"
PYTHON = "/usr/bin/python3"
STRANGER = 54321  # a user and a group that no system file lists
ORDINARY = 54400  # another, whom ci/as-user becomes
AS_USER = ROOT / "ci/as-user"
STATE = Path(f"/tmp/lambdabed-{os.geteuid()}" if os.geteuid() else "/run/lambdabed")
OPEN_MPI_5 = (STAGE / "lib/lambdabed/prrte.so").exists()  # or else 4.1
TIMEOUT = 120  # seconds; only a hang takes this long


def unique_name():
    """Other clusters may be running on the machine."""
    return f"test-{secrets.token_hex(5)}"


def environment(changes=None):
    """Ours, but for what would choose a cluster or a user."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(NOT_INHERITED)}
    return kept | (changes or {})


def words_of(*words):
    return [word if isinstance(word, bytes) else str(word) for word in words]


def call(*words, status=0, env=None, **options):
    """Runs any program to its end, and insists on the exit status unless that is None.

    `env` holds changes to the environment. Other options go to subprocess.run.
    """
    options = {"text": True, "timeout": TIMEOUT, **options}
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(words_of(*words), env=environment(env), capture_output=True, **options)
    assert status is None or done.returncode == status, (
        f"{done.args} exited with {done.returncode}, not {status}\n{done.stdout}\n{done.stderr}"
    )
    return done


def lambdabed(*words, **options):
    return call(COMMAND, *words, **options)


def background(*words, env=None, **options):
    """Starts lambdabed with its output on pipes, and returns the Popen."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(
        words_of(COMMAND, *words), env=environment(env), text=True, **(pipes | options)
    )


def before_verdict(stderr):
    """What `run` or `mpirun` wrote to standard error ahead of its verdict, which must be there.
    The lines of progress are left out, as real time decides whether there are any."""
    text = stderr if isinstance(stderr, str) else stderr.decode()
    before, verdict, _ = text.rpartition("lambdabed: verdict: ")
    assert verdict, text
    return re.sub(r"(?m)^lambdabed: (\S+ s emulated in \d+ s|starting for \d+ s: .*)\n", "", before)


def wait_until(condition, what, seconds=30):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.05)
    return value


def topology_argument(topology, folder):
    """A shipped name or a path as it is, and YAML text as the path of a new file."""
    if ":" not in str(topology):
        return topology
    path = folder / f"{unique_name()}.yaml"
    path.write_text(topology)
    return path


def bytes_by_kind(links):
    """Adds up the links of a report or of `counters`: {"host": N, "uplink": N, ...}."""
    totals = dict.fromkeys(["host", "uplink", "direct", "optical", "awg", "management"], 0)
    for link in links:
        totals[link["kind"]] += link["bytes"]
    return totals


def copy_of_stage(folder):
    """Installs the tree again under a path with a space, and returns its prefix."""
    return Path(shutil.copytree(STAGE, folder / "my prefix"))


def as_user(uid, *groups):
    """Words to put before a command."""
    membership = f"--groups={','.join(map(str, groups))}" if groups else "--clear-groups"
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", membership]


def under_seccomp(call, error, flags=0):
    """Words to put before a command. The system call of that number then fails, or with `flags`,
    only if its first argument has one of them."""
    load, if_equal, if_at_least, if_any, give = 0x20, 0x15, 0x35, 0x45, 0x06
    steps = [(load, 0, 0, 0), (if_equal, 0, 3, call), (load, 0, 0, 16),
             (if_any if flags else if_at_least, 0, 1, flags),
             (give, 0, 0, 0x50000 | error), (give, 0, 0, 0x7fff0000)]
    return [PYTHON, "-c", f"""if True:
        import ctypes, os, struct, sys
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *one) for one in {steps}))
        prctl = ctypes.CDLL(None).prctl
        assert prctl(38, 1, 0, 0, 0) == 0
        assert prctl(22, 2, struct.pack("HP", {len(steps)}, ctypes.addressof(code))) == 0
        os.execv(sys.argv[1], sys.argv[1:])"""]


def processes_with(variable):
    """The ids of the processes whose environment holds NAME=VALUE."""
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        try:
            if variable.encode() in path.read_bytes().split(b"\0"):
                found.append(int(path.parent.name))
        except OSError:
            pass  # It has just ended.
    return found


class Terminal:
    """lambdabed on a terminal of its own, to be used in a `with` statement."""

    def __init__(self, *words):
        self.unread = ""
        self.fd, far = pty.openpty()
        self.process = subprocess.Popen(
            words_of("setsid", "--ctty", COMMAND, *words),
            env=environment({"TERM": "dumb"}), stdin=far, stdout=far, stderr=far,
        )
        os.close(far)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.fd)

    def type(self, keys):
        os.write(self.fd, keys.encode())

    def expect(self, text):
        """Returns what was shown before the text."""
        while text not in self.unread:
            assert select.select([self.fd], [], [], 30)[0], f"no {text!r} in {self.unread!r}"
            self.unread += os.read(self.fd, 4096).decode(errors="replace")
        before, _, self.unread = self.unread.partition(text)
        return before

    def status(self):
        return self.process.wait(TIMEOUT)


class Cluster:
    """A cluster under a name of its own. Its methods take the options of `call`."""

    def __init__(self):
        self.name = unique_name()

    def verb(self, verb, *words, **options):
        return lambdabed(verb, "--name", self.name, *words, **options)

    def background(self, verb, *words, **options):
        return background(verb, "--name", self.name, *words, **options)

    def json(self, verb, *words, **options):
        return json.loads(self.verb(verb, "--json", *words, **options).stdout)

    def exec(self, host, *command, **options):
        return self.verb("exec", host, "--", *command, **options)

    def mpirun(self, *words, **options):
        return self.verb("mpirun", *words, **options)

    def status(self):
        """What `status --json` prints, ready or not."""
        return self.json("status", status=None)

    def wait_until_ready(self):
        wait_until(lambda: self.status()["ready"], f"{self.name} is ready")

    def kill_controller(self):
        os.kill(self.status()["pids"]["controller"], signal.SIGKILL)

    def links(self):
        """The live counters, by the link's name."""
        return {link["name"]: link for link in self.json("counters")["links"]}
