"""The real image and compose file, under Debian's Compose and under a current one."""

import contextlib
import json
import os
import re
import shutil
import socket
import urllib.request

import pytest

import harness

pytestmark = pytest.mark.long

RELEASE = re.search(r"debian:(\d+)", (harness.ROOT / "docker/Dockerfile").read_text())[1]
BOOTSTRAPPED = f"lambdabed-base:{RELEASE}"
BASE_IMAGE = os.environ.get("LAMBDABED_BASE_IMAGE", BOOTSTRAPPED)
BUILD_TIMEOUT = 1800  # seconds, for a slow mirror
OWNER = (4321, 8765)  # has no entry in the image's passwd
SOLVER = ["lambdabed-poisson", "--size", "S", "--iterations", "10", "--json"]
PROGRAM = r"""
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char host[64];
    MPI_Init(&argc, &argv);
    gethostname(host, sizeof host);
    fclose(fopen(host, "w"));
    return MPI_Finalize();
}
"""
WITHIN_A_HOST = """
import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
other = 1 - world.rank
mine = numpy.full(100000, world.rank + 1.0)
sent, got = numpy.zeros((2, 100000))
world.Sendrecv(mine, other, recvbuf=sent)
window = MPI.Win.Create(mine, comm=world)
window.Fence()
window.Get(got, other)
window.Fence()
window.Free()
print(MPI.Get_processor_name(), world.rank, int(sent.sum()), int(got.sum()))
"""


def succeeds(*command):
    return shutil.which(command[0]) and harness.call(*command, status=None).returncode == 0


def output_of(*command, **options):
    return harness.call(*command, **options).stdout


@pytest.fixture(scope="module")
def image(real_root):
    """Fills Docker's cache. The base and the packages stay, tagged, for the next run."""
    if not succeeds("docker", "info"):
        pytest.skip("no Docker daemon answers")
    if BASE_IMAGE == BOOTSTRAPPED and not succeeds("docker", "image", "inspect", BASE_IMAGE):
        output_of(harness.ROOT / "docker/make-base-image", BASE_IMAGE, timeout=BUILD_TIMEOUT)

    def build(*options):
        output_of("docker", "build", harness.ROOT, "--file", harness.ROOT / "docker/Dockerfile",
                  "--build-arg", f"BASE_IMAGE={BASE_IMAGE}", *options, timeout=BUILD_TIMEOUT)

    build("--target", "tools", "--tag", "lambdabed-test-packages")
    name = f"lambdabed-{harness.unique_name()}"
    build("--target", "build", "--tag", f"{name}:build")
    build("--tag", f"{name}:final")
    yield
    output_of("docker", "image", "rm", f"{name}:final", f"{name}:build")


@pytest.fixture(scope="module", params=["debian", "current"])
def compose_command(request, image, tmp_path_factory):
    if request.param == "debian":
        if not succeeds("/usr/bin/docker-compose", "version"):
            pytest.skip("Debian's docker-compose is not installed")
        return ["/usr/bin/docker-compose"]
    if succeeds("docker", "compose", "version"):
        return ["docker", "compose"]
    if not shutil.which("micromamba"):
        pytest.skip("there is neither `docker compose` nor micromamba to install it")
    folder = tmp_path_factory.mktemp("compose") / "environment"
    output_of("micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", "docker-compose",
              timeout=BUILD_TIMEOUT)
    return [folder / "bin/docker-compose"]


class Project:
    def __init__(self, command, work):
        self.name = f"lambdabed-{harness.unique_name()}"
        self.command = [*command, "-p", self.name, "-f", harness.ROOT / "compose.yaml"]
        self.work = work
        self.environment = {"LAMBDABED_BASE_IMAGE": BASE_IMAGE, "LAMBDABED_WORK": str(work),
                            "LAMBDABED_TOPOLOGY": ""}

    def compose(self, *arguments):
        timeout = BUILD_TIMEOUT if "up" in arguments else harness.TIMEOUT
        return output_of(*self.command, *arguments, env=self.environment, timeout=timeout)

    def execute(self, *command):
        return self.compose("exec", "-T", "cluster", *command)

    def containers(self, *options):
        return output_of("docker", "ps", "--all", "--quiet", *options, "--filter",
                         f"label=com.docker.compose.project={self.name}").split()

    def inspect(self):
        return json.loads(output_of("docker", "inspect", *self.containers()))[0]

    def wait_until(self, what, condition):
        harness.wait_until(lambda: condition(self.inspect()["State"]), what, harness.TIMEOUT)


@pytest.fixture
def project(compose_command, tmp_path):
    work = tmp_path / "my work"
    work.mkdir(mode=0o700)
    os.chown(work, *OWNER)
    project = Project(compose_command, work)
    yield project
    project.compose("--profile", "dashboard", "down", "--volumes")
    # Compose's --rmi removes the images at once, which then race to prune the layers they share.
    for name in output_of("docker", "image", "ls", "--format", "{{.Repository}}",
                          f"{project.name}*").split():
        output_of("docker", "image", "rm", name)


def test_jobs_run_for_the_owner_of_the_folder(project):
    reference = json.loads(output_of(harness.STAGE / "bin" / SOLVER[0], *SOLVER[1:]))
    project.compose("up", "--detach")

    # No waiting here: a job that is started early waits for the cluster itself.
    result = json.loads(project.execute("mpirun", "-np", "16", *SOLVER))
    assert result["ranks"] == 16 and result["verified"]
    assert result["checksum"] == reference["checksum"]
    project.wait_until("it is healthy", lambda state: state["Health"]["Status"] == "healthy")

    readme = (harness.ROOT / "README.md").read_text()
    job = re.search(r"^docker compose exec cluster (mpirun .*)", readme, re.M)[1]
    assert project.execute("sh", "-c", f"{job} 2>&1").endswith("lambdabed: verdict: ok\n")

    (project.work / "touch.c").write_text(PROGRAM)
    project.execute("mpicc", "-o", "touch", "touch.c")
    project.execute("mpirun", "-np", "2", "./touch")
    script = "import lambdabed; print(lambdabed.connect().exec('h0', ['id', '-u']))"
    assert int(project.execute("python3", "-c", script)) == OWNER[0]
    mapped = project.execute("lambdabed", "exec", "h0", "cat", "/proc/self/uid_map")
    assert mapped.split() == [str(OWNER[0]), str(OWNER[0]), "1"]
    project.execute("lambdabed", "doctor")
    for name in ["touch", "h0", "h1"]:
        status = (project.work / name).stat()
        assert (status.st_uid, status.st_gid) == OWNER, name

    shown = project.execute("lambdabed", "debug", "-n", "2", "--batch", "-ex", "break MPI_Finalize",
                            "-ex", "continue", "-ex", "stacks", "./touch")
    assert "[0-1] main\n  [0-1] MPI_Finalize\n" in shown
    stuck = "from mpi4py import MPI; MPI.COMM_WORLD.Recv(bytearray(1))"
    shown = project.execute("sh", "-c", f"lambdabed submit -n 2 python3 -c '{stuck}' 2>&1; echo $?")
    assert "[0-1] waits in MPI_Recv" in shown and "[0-1] MPI_Recv\n" in shown
    assert shown.endswith("\n122\n")

    assert "-llambdabed-dsm" in project.execute("pkg-config", "--libs", "lambdabed-dsm")
    project.execute("mpirun", "-np", "3", "lambdabed-dsm-counter")

    project.compose("stop")
    assert project.inspect()["State"]["ExitCode"] == 0, "Docker had to kill the cluster"
    project.compose("down")
    assert project.containers() == []


def test_a_bad_topology_is_explained_and_can_be_corrected(project):
    os.chown(project.work, 0, 0)  # The other tests have an ordinary owner.
    topology = project.work / "my cluster.yaml"
    topology.write_text("tree:\n  - {fanuot: 3, rate: 1Gbit}\n")
    project.environment["LAMBDABED_TOPOLOGY"] = topology.name
    project.compose("up", "--detach")
    project.wait_until("it has exited", lambda state: state["Status"] == "exited")
    container = project.inspect()
    assert (container["State"]["ExitCode"], container["RestartCount"]) == (2, 0)
    assert "my cluster.yaml:2:6: unknown key 'fanuot'" in project.compose("logs")

    topology.write_text("tree:\n  - {fanout: 3, rate: 1Gbit}\n")
    project.compose("up", "--detach")
    assert sorted(project.execute("mpirun", "hostname").split()) == ["h0", "h1", "h2"]


def test_ranks_on_one_host_exchange_numpy_arrays_without_complaint(project):
    (project.work / "two.yaml").write_text("slots: 2\ntree: [{fanout: 2, rate: 100Mbit}]\n")
    (project.work / "job.py").write_text(WITHIN_A_HOST)
    project.environment["LAMBDABED_TOPOLOGY"] = "two.yaml"
    project.compose("up", "--detach")
    project.execute("mpirun", "true")
    shown = project.execute("sh", "-c", "mpirun -np 2 python3 job.py 2>&1")
    assert sorted(harness.before_verdict(shown).splitlines()) == ["h0 0 200000 200000",
                                                                  "h0 1 100000 100000"]


def test_packages_can_be_added_to_the_image(project):
    project.environment |= {"LAMBDABED_PACKAGES": "bc, ed", "LAMBDABED_TOPOLOGY": "star-2"}
    project.compose("up", "--detach", "--build")
    assert project.execute("mpirun", "-np", "1", "sh", "-c", "which ed; echo 6*7 | bc").split() == [
        "/usr/bin/ed", "42"]


def test_the_dashboard_shows_the_containers_cluster_and_ends_with_it(project):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    project.environment |= {"LAMBDABED_PORT": str(port), "LAMBDABED_TOPOLOGY": "star-2"}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def shows_it():
        with contextlib.suppress(OSError):
            return b"star-2, live" in opener.open(f"http://127.0.0.1:{port}/", timeout=30).read()

    for _ in range(2):
        project.compose("--profile", "dashboard", "up", "--detach")
        harness.wait_until(shows_it, "the dashboard shows the cluster", harness.TIMEOUT)
        project.compose("down")
        harness.wait_until(lambda: not project.containers("--filter", "status=running"),
                           "no container runs")
        socket.create_server(("127.0.0.1", port)).close()
