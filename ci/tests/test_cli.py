"""The command line, and the verbs that need no cluster."""

import json
import os
import re

import pytest

from harness import COMMAND, ROOT, STAGE, call, copy_of_stage, unique_name


def test_help_and_the_manual_name_every_verb_and_option(lambdabed):
    manual = (ROOT / "docs" / "commands.md").read_text()
    verbs = re.findall(r"^  (\w+)  +[A-Z]", lambdabed("--help").stdout, re.MULTILINE)
    assert {"run", "up", "down", "status", "exec", "mpirun", "shell", "doctor"} <= set(verbs)
    for verb in verbs:
        assert f"`{verb}" in manual
        text = lambdabed(verb, "--help").stdout
        assert text.startswith(f"Usage: lambdabed {verb} ")
        for option in re.findall(r"^  (--[\w-]+)", text, re.MULTILINE):
            assert f"`{option}" in manual
    assert re.fullmatch(r"lambdabed \d+\.\d+\.\d+\n", lambdabed("--version").stdout)


@pytest.mark.parametrize(
    "words, cause",
    [
        ([], "Usage"),
        (["stauts"], "did you mean 'status'?"),
        (["\x1b[2J"], "no verb '?[2J'"),
        (["--name", "lab", "status"], "put '--name' after the verb"),
        (["validate"], "missing"),
        (["validate", "star-2", "star-4"], "'star-4' is one argument too many"),
        (["validate", "star-2", "--jsno"], "did you mean '--json'?"),
        (["circuit", "add", "h0"], "add A B"),
        (["status", "--name", "../etc"], "cannot name a cluster"),
    ],
)
def test_a_bad_command_line_is_bad_input(lambdabed, words, cause):
    done = lambdabed(*words, status=2)
    assert cause in done.stderr and done.stdout == ""


@pytest.mark.parametrize(
    "words, cause",
    [
        (["star-2", "--dilation", "0.5"], "--dilation: '0.5'"),
        (["star-2", "--dilation", "fast"], "--dilation: 'fast'"),
        (["hybrid-16", "--traffic", "t.csv"], "t.csv: No such file"),
        (["star-2", "--profile", "/no/such/folder/p.csv"], "cannot write the profile"),
        (["hybrid-16", "--plan-file", "p.json", "--plan", "none"], "is a whole plan"),
        (["hybrid-16", "--plan", "onlien"], "did you mean 'online'?"),
        (["hybrid-16", "--plan", "switch"], "add --traffic CSV"),
        (["hybrid-16", "--circuits", "1"], "raise it, or choose another method"),
        (["hybrid-16", "--circuits", "-1"], "--circuits"),
        (["star-2", "--circuits", "1"], "no optical network"),
        (["star-2", "--name", "x" * 49], "up to 48"),
        (["star-2", "--report", "/no/such/folder/r.json"], "cannot write the report"),
        (["star-2", "--report", "/tmp"], "Is a directory"),
        (["no-such-topology"], "no-such-topology"),
    ],
)
def test_what_is_not_honoured_is_refused(lambdabed, words, cause):
    assert cause in lambdabed("run", *words, "--", "true", status=125).stderr
    assert cause in lambdabed("up", *words, "--foreground", status=2).stderr


@pytest.mark.parametrize("timeout", ["0", "soon", "-1"])
def test_a_bad_timeout_is_refused(lambdabed, timeout):
    done = lambdabed("run", "star-2", "--timeout", timeout, "true", status=125)
    assert "--timeout" in done.stderr


@pytest.mark.parametrize("status, line", [(2, "validate star-2"), (125, "run star-2 -- echo ran")])
def test_a_bad_log_level_is_refused_at_once(lambdabed, status, line):
    done = lambdabed(*line.split(), env={"LAMBDABED_LOG": "info,clock=loud"}, status=status)
    assert "LAMBDABED_LOG: 'loud' is not a level" in done.stderr and done.stdout == ""


def test_bash_completes_the_verb_waits(lambdabed):
    script = 'source "$0"; COMP_WORDS=("$1" wa); COMP_CWORD=1; _lambdabed "$1"; echo $COMPREPLY'
    completion = STAGE / "share/bash-completion/completions/lambdabed"
    assert call("bash", "-c", script, completion, COMMAND).stdout == "waits\n"


def test_verbs_say_when_their_cluster_is_not_up(lambdabed):
    name = unique_name()
    for status, verb, *words in [
        (1, "status"),
        (1, "counters"),
        (1, "waits"),
        (1, "circuit", "list"),
        (125, "exec", "h0", "true"),
        (125, "mpirun", "true"),
        (0, "down"),
    ]:
        done = lambdabed(verb, "--name", name, *words, status=status)
        assert f"no cluster named '{name}' is up" in done.stderr


def test_validate_describes_a_file_or_places_its_fault(lambdabed, tmp_path):
    assert "16 hosts, 6 switches" in lambdabed("validate", "hybrid-16").stdout
    model = json.loads(lambdabed("validate", "star-2", "--json").stdout)
    assert [link["rate"] for link in model["links"]] == [100_000_000] * 2
    (tmp_path / "bad.yaml").write_text("name: bad\ntree:\n  - {fanuot: 2, rate: 1Gbit}\n")
    message = lambdabed("validate", "bad.yaml", cwd=tmp_path, status=2).stderr
    assert "bad.yaml:3:6:" in message and "'fanout'" in message


def test_validate_shows_the_processors_and_a_seed_that_matters(lambdabed, tmp_path):
    assert lambdabed("validate", "star-2").stdout.splitlines()[2:] == [
        "  ports: 2 electrical (2 to hosts), 0 optical",
        "  cpu: 1 core a host, speed 1, overhead 1 us"]
    (tmp_path / "t.yaml").write_text("""
        tree: [{fanout: 3, rate: 1Gbit, loss: 1%}]
        slots: 4
        cpu: {speed: unlimited, overhead: 250ns, hosts: {h2: 0.5}}
        seed: 9
        dilation: 20""")
    assert lambdabed("validate", tmp_path / "t.yaml").stdout.splitlines()[2:] == [
        "  ports: 3 electrical (3 to hosts), 0 optical",
        "  cpu: 4 cores a host, speed unlimited, h2 at 0.5, overhead 250 ns",
        "  seed of loss and jitter: 9", "  dilation: 20, which only slows runs down"]


def test_output_that_cannot_be_written_is_a_failure(lambdabed):
    done = call("sh", "-c", '"$0" validate star-2 >/dev/full', COMMAND, status=1)
    assert "No space left" in done.stderr


def diagnosis(done):
    return {check["name"]: check for check in json.loads(done.stdout)["checks"]}


def test_doctor_passes_here(lambdabed, root):
    checks = diagnosis(lambdabed("doctor", "--json"))
    assert checks.pop("class")["result"] == ("skipped" if os.geteuid() else "ok")
    assert {check["result"] for check in checks.values()} == {"ok"}
    assert {"Mininet", "Open MPI", "plugins", "namespaces", "virtual time"} <= set(checks)


def test_doctor_finds_what_is_broken_and_names_the_cure(lambdabed, root, tmp_path):
    prefix = copy_of_stage(tmp_path)
    (prefix / "lib/lambdabed/openmpi/mca_btl_lambda.so").write_text("not a library")
    (tmp_path / "mpirun").write_text("#!/bin/sh\necho 'HYDRA build details:'\n")
    (tmp_path / "mpirun").chmod(0o755)
    checks = diagnosis(
        call(
            prefix / "bin/lambdabed", "doctor", "--json",
            env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}, status=1,
        )
    )
    failed = {name for name, check in checks.items() if check["result"] == "failed"}
    assert {"plugins", "Open MPI"} <= failed and "Mininet" not in failed
    assert "HYDRA" in checks["Open MPI"]["detail"] and checks["cluster"]["result"] == "skipped"


def test_doctor_fails_where_only_a_start_does(lambdabed, root, tmp_path):
    prefix = copy_of_stage(tmp_path)
    (prefix / "lib/lambdabed/lambdabed-controller").write_text("#!/bin/sh\necho no luck; exit 3\n")
    (tmp_path / "gdb").symlink_to("/bin/false")
    checks = diagnosis(call(prefix / "bin/lambdabed", "doctor", "--json", status=1,
                            env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}))
    assert {name: check["result"] for name, check in checks.items() if check["result"] != "ok"} == {
        "GDB": "missing", "cluster": "failed", "class": "skipped"}
    assert "no luck" in checks["cluster"]["detail"]


def test_another_processor_is_named_by_doctor_and_by_a_start(lambdabed, root):
    elsewhere = ["setarch", "i686", COMMAND]
    checks = diagnosis(call(*elsewhere, "doctor", "--json", status=1))
    assert [name for name, check in checks.items() if check["result"] != "ok"] == [
        "virtual time", "cluster", "class"]
    assert "x86-64 only, and this processor is i686" in checks["virtual time"]["detail"]
    message = call(*elsewhere, "run", "star-2", "--", "true", status=125).stderr
    assert "x86-64 only" in message and "make install-plugin" in message
