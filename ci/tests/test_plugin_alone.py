"""`make install-plugin` needs only Open MPI and the codecs, and works with glibc 2.28."""

import re
from pathlib import Path

import pytest

import harness
from mpi_programs import built

pytestmark = pytest.mark.long

NEEDS = ["ompi-c", "pmix", "hwloc", "libevent_core", "liblz4", "libzstd", "libxxhash", "zlib"]
OLDEST_GLIBC = (2, 28)
# In the oldest glibc, these are macros for functions with other names.
RENAMED = {"stat64", "lstat64", "fstat64"}


def output_of(*words, **options):
    return harness.call(*words, **options).stdout


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Has the plugins, from a build whose pkg-config knew nothing but what they need."""
    home = tmp_path_factory.mktemp("home")
    (home / "pkgconfig").mkdir()
    wanted = set(NEEDS)
    while wanted:
        name = wanted.pop()
        path = Path(output_of("pkg-config", "--path", name).strip())
        (home / "pkgconfig" / path.name).write_text(path.read_text())
        required = output_of("pkg-config", "--print-requires", "--print-requires-private", name)
        wanted |= {line.split()[0] for line in required.splitlines()}
    harness.call("make", "-C", harness.ROOT, "install-plugin", "PACKAGES=no",
                 f"PLUGIN_BUILD={home}/build", f"PLUGIN_DIR={home}/.openmpi/components",
                 "MESON_OPTIONS=-Dwerror=true", timeout=600,
                 env={"PKG_CONFIG_LIBDIR": str(home / "pkgconfig"), "MAKEFLAGS": ""})
    return home


@pytest.fixture(scope="module")
def plugins(home):
    return sorted((home / ".openmpi/components").iterdir())


def test_it_installs_the_btl_and_the_windows(plugins):
    assert [plugin.name for plugin in plugins] == ["mca_btl_lambda.so", "mca_osc_lambda.so"]


def test_it_reads_no_header_of_the_testbeds_libraries(home):
    headers = set(re.findall(r"[\w.]+\.h$", output_of("ninja", "-C", home / "build", "-t", "deps"),
                             re.MULTILINE))
    assert "zstd.h" in headers
    assert not headers & {"jansson.h", "yaml.h", "metis.h", "libmnl.h", "unicase.h", "cmocka.h"}


def versions_in(file, *options):
    """(name, version) for each symbol that has a version of glibc's."""
    symbols = re.findall(r"(\w+)@+GLIBC_2\.(\d+)", output_of("nm", "--dynamic", *options, file))
    return [(name, (2, int(minor))) for name, minor in symbols]


def test_it_calls_no_function_that_the_oldest_glibc_lacks(plugins):
    old = {name for library in ["libc.so.6", "libm.so.6"]
           for name, version in versions_in(output_of("cc", f"-print-file-name={library}").strip())
           if version <= OLDEST_GLIBC}
    for plugin in plugins:
        called = {name.removeprefix("__isoc23_")
                  for name, _ in versions_in(plugin, "--undefined-only")}
        assert called and called - old - RENAMED == set()


def mpirun(home, *words, env=None, **options):
    """Two ranks, in a network that has only its loopback."""
    return harness.call(
        "unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-",
        "mpirun", "--allow-run-as-root", "--oversubscribe", "-np", 2, "--mca", "pml", "ob1",
        "--mca", "btl", "self,lambda", "--mca", "btl_lambda_if_include", "lo", *words,
        env={"HOME": str(home), "PMIX_MCA_mca_base_param_files": "/dev/null", **(env or {})},
        **options)


@pytest.mark.parametrize("source", ["point_to_point.c", "one_sided.c"])
def test_a_job_runs_over_it(home, source):
    done = mpirun(home, "--mca", "btl_lambda_compress", "zstd", "--mca", "osc", "lambda",
                  built(source))
    assert done.stdout == "passed\n" and done.stderr == ""


def test_it_refuses_to_stand_in_for_a_clusters_own_plugin(home):
    done = mpirun(home, built("point_to_point.c"), status=1,
                  env={"LAMBDABED_CONTROL": str(home / "controller.sock")})
    assert "cannot use a cluster's controller" in done.stderr
