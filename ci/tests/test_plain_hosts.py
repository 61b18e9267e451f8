"""The BTL on ordinary hosts: installed for Open MPI, with no controller and no testbed."""

import json
import re
import shutil

import pytest

import harness
from mpi_programs import SOURCES, built, parameters, scene

OURS = ["--mca", "btl", "self,vader,lambda"]
DIGITS = ["-np", 2, "--map-by", "node", *scene("transfer", 0, 1, 1000000, 4, "digits")]


@pytest.fixture(scope="module")
def mpirun(real_root, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    # test_plugin_alone.py tests `make install-plugin`, which would take a build of its own.
    shutil.copytree(harness.STAGE / "lib/lambdabed/openmpi", home / ".openmpi/components",
                    ignore=lambda _, names: set(names) - {"mca_btl_lambda.so", "mca_osc_lambda.so"})

    def run(*words, **options):
        done = harness.call("unshare", "--net", "--mount", "--pid", "--fork", "--kill-child",
                            "--mount-proc", SOURCES / "plain-hosts", *words,
                            env={"HOME": str(home)}, **options)
        *done.lines, lan, spare = done.stdout.splitlines()
        done.lan, done.spare = int(lan), int(spare)
        # Open MPI's launcher says this when it loses a harmless race, as on a busy machine.
        done.stderr = re.sub(r".*plm:[rs]sh: Warning: setpgid.*\n", "", done.stderr)
        return done

    return run


@pytest.mark.parametrize("source", ["point_to_point.c", "one_sided.c"])
def test_programs_pass_in_spite_of_interfaces_that_lead_nowhere(mpirun, source):
    done = mpirun(*OURS, "-np", 4, built(source))
    assert done.lines == ["passed"] and done.stderr == ""


@pytest.mark.parametrize("choice", [{"if_include": "spare"}, {"if_include": "10.2.0.0/24"},
                                    {"if_exclude": "lan,10.9.0.0/16"}])
def test_lists_choose_the_interface(mpirun, choice):
    done = mpirun(*OURS, *parameters(compress="zstd", **choice), *DIGITS)
    assert 1_600_000 < done.spare < 2_000_000 and done.lan < 100_000


def test_a_job_that_does_not_name_the_plugin_is_not_changed_by_it(mpirun):
    done = mpirun("--mca", "btl_tcp_if_include", "spare", *parameters(compress="zstd"), *DIGITS)
    assert done.spare > 4_000_000 and done.stderr == ""


def test_only_a_rank_that_waits_sleeps(mpirun):
    usage = json.loads(mpirun(*OURS, "-np", 3, built("idle.c")).lines[0])
    assert usage["cpu_seconds_waiting"] < 0.25  # of a second's wait
    assert usage["sleeps_polling"] < 20  # in 100,000 polls
    assert usage["sleeps_busy"] < 25000  # in 50,000 exchanges


@pytest.mark.parametrize("how, mapping", [("alone", "node"), ("together", "slot")])
def test_a_rank_sleeps_only_when_open_mpi_has_nothing_to_do(mpirun, how, mapping):
    done = mpirun(*OURS, "-np", 2, "--map-by", mapping, *parameters(spin=0),
                  built("sleeps.c", "-rdynamic"), how)
    assert done.lines == ["passed"]


def test_a_misspelt_parameter_is_refused(mpirun):
    done = mpirun(*OURS, *parameters(if_includ="spare"), *DIGITS, status=1)
    assert "did you mean btl_lambda_if_include?" in done.stderr


def test_a_peer_with_no_usable_address_is_named(mpirun):
    done = mpirun(*OURS, *parameters(if_include="docker0"), *DIGITS, status=1)
    assert "rank 0 on a: cannot reach rank 1 on b (172.17.0.1: " in done.stderr


def test_a_dead_peer_ends_the_job_and_is_named_by_the_launcher(mpirun):
    done = mpirun(*OURS, "-np", 2, "--map-by", "node", *scene("die"), status=137)
    assert "rank 1 with PID" in done.stderr and "on node b" in done.stderr


def test_a_dead_peer_is_named_by_the_btl_where_the_launcher_would_wait(mpirun):
    done = mpirun(*OURS, "--enable-recovery", "-np", 2, "--map-by", "node", *scene("die"),
                  status=None, timeout=60)
    assert "rank 0 on a: cannot reach rank 1 on b" in done.stderr


def test_another_version_of_open_mpi_is_a_clear_build_error(tmp_path):
    (tmp_path / "ompi-c.pc").write_text("Name: Open MPI\nDescription: mock\nVersion: 6.0.0\n")
    done = harness.call("meson", "setup", tmp_path / "build", harness.ROOT,
                        env={"PKG_CONFIG_PATH": str(tmp_path)}, status=1)
    assert "Open MPI 4.1 or 5.0, but pkg-config finds 6.0.0" in done.stdout


def test_another_processor_gets_the_plugins_and_no_clock_library(tmp_path):
    (tmp_path / "arm.ini").write_text(
        "[binaries]\nc = 'cc'\npkgconfig = 'pkg-config'\n[properties]\nneeds_exe_wrapper = false\n"
        "[host_machine]\nsystem = 'linux'\ncpu_family = 'aarch64'\ncpu = 'arm'\nendian = 'little'")
    harness.call("meson", "setup", "--cross-file", tmp_path / "arm.ini", "-Dtests=disabled",
                 tmp_path / "build", harness.ROOT)
    rules = (tmp_path / "build/build.ninja").read_text()
    assert "mca_btl_lambda.so" in rules and "clock/preload" not in rules
