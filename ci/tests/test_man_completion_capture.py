"""The command's manual page, its completion in bash, and packet captures."""

import struct

import pytest

import harness

SHARE = harness.STAGE / "share"


def test_the_manual_page_and_the_manual_have_every_verb_and_option(lambdabed):
    done = harness.call("man", "--warnings", "-l", SHARE / "man/man1/lambdabed.1",
                        env={"MANWIDTH": "200"})
    assert done.stderr == ""
    manual = (harness.ROOT / "docs/commands.md").read_text()
    verbs = lambdabed("--help").stdout.split("Verbs:\n")[1].split("\n\n")[0].splitlines()
    for verb in (line.split()[0] for line in verbs):
        text = lambdabed(verb, "--help").stdout
        assert f"`{verb}" in manual and text.split("Example:")[1].strip() in done.stdout
        for option in (line.split()[0] for line in text.splitlines() if line.startswith("  --")):
            assert option in manual and (option in done.stdout or option == "--help")


@pytest.mark.parametrize("line, choices", [
    ("ch", ["check"]),
    ("run --pl", ["--plan", "--plan-timeout", "--plan-file", "--place"]),
    ("up star-2 --plan on", ["on-demand", "online"]),
    ("up star-2 --plan n", ["none"]),
    ("plan star-2 --method b", ["balanced"]),
    ("plan star-2 --method o", []),
    ("compare aw", ["awg", "awg-16", "awg-4"]),
    ("compare gang --on s", ["slurm"]),
    ("run star-2 -- --pl", []),
])
def test_bash_completes(line, choices):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _lambdabed "$1"; echo "${COMPREPLY[@]}" """
    done = harness.call("bash", "-c", script, SHARE / "bash-completion/completions/lambdabed",
                        harness.COMMAND, *line.split())
    assert done.stdout.split() == choices


def capture(cluster, folder, link, packets, *command):
    listener = cluster.background("capture", link, "--packets", packets, "--timeout", 60,
                                  "--output", folder / "link.pcap")
    assert "capturing" in listener.stderr.readline()
    cluster.exec("h0", *command)
    assert listener.wait(60) == 0
    with open(folder / "link.pcap", "rb") as file:
        return harness.call("tcpdump", "--nano", "-tt", "-enr", "-", stdin=file)


def test_a_capture_has_both_directions_in_emulated_time_and_the_wavelength(up, tmp_path):
    cluster = up("tree: [{fanout: 1, rate: 1Gbit}, {fanout: 2, rate: 1Gbit, delay: 5ms}]\nawg:")
    there, back = capture(cluster, tmp_path, "s0-s2", 2, "ping", "-c1", "h1").stdout.splitlines()
    assert "10.0.0.1 > 10.0.0.2: ICMP echo request" in there and "echo reply" in back
    # From the root to h1, back to the root, and on to h0's leaf: three delays and five links.
    left, returned = (int(line.split()[0].replace(".", "")) for line in (there, back))
    assert returned - left == 3 * 5_000_000 + 5 * 98 * 8
    assert struct.unpack_from("I", (tmp_path / "link.pcap").read_bytes()) == (0xa1b23c4d,)
    assert "vlan 2," in capture(cluster, tmp_path, "h0-a0", 1, harness.COMMAND, "awg", "tune",
                                "h0", "h1").stdout
    assert "ICMP echo" in capture(cluster, tmp_path, "h0-head", 2, "ping", "-c1", "head").stdout
    (tmp_path / "a.yaml").touch()
    assert "would replace" in cluster.verb("capture", "h0", "--output", tmp_path / "a.yaml",
                                           status=2).stderr
    assert "has no link" in cluster.verb("capture", "h7", status=2).stderr
