"""`import` turns Mininet scripts into topology files, and starts nothing."""

import json
import os
from pathlib import Path

import pytest

import harness

EXAMPLES = Path("/usr/lib/python3/dist-packages/mininet/examples")
SCRIPT = """
from mininet.link import TCLink
from mininet.topo import Topo

class Line(Topo):
    def build(self, hosts=2):
        print("building")
        switch = self.addSwitch("core-switch", stp=True)
        for n in range(1, hosts + 1):
            self.addLink(self.addHost(f"h{n}", cpu=0.5), switch, cls=TCLink, bw=2.5 * n,
                         delay=5000, loss=0.5, max_queue_size=10)
        self.addLink("h1", switch)
        self.addHost("spare")

topos = {"line": Line}
"""
PAIR = """
from mininet.link import Link, TCIntf, TCLink
from mininet.net import Mininet

net = Mininet(link=TCLink)
link = net.addLink(net.addHost("a"), net.addHost("b"), {})
"""


@pytest.fixture
def imported(lambdabed, tmp_path):
    def convert(script, *words, **options):
        (tmp_path / "t.py").write_bytes(script.encode())
        return lambdabed("import", "t.py", *words, cwd=tmp_path, **options)

    return convert


def links_in(text):
    """The settings of each link."""
    return [line.partition("], ")[2][:-1] for line in text.splitlines() if "between" in line]


def test_a_mininet_topo_becomes_a_file_with_a_list_of_what_is_left_out(lambdabed, tmp_path):
    (tmp_path / "my topo.py").write_text(SCRIPT)
    done = lambdabed("import", tmp_path / "my topo.py", "--topo", "line,hosts=11")
    for note in ["h1 is h0, h2 is h1", "h11 is h10, core-switch is sw0", "h1: left out cpu=0.5",
                 "core-switch: left out stp=True", "spare: left out"]:
        assert note in done.stderr and note in done.stdout
    (tmp_path / "lab.yaml").write_text(done.stdout)
    links = json.loads(lambdabed("validate", tmp_path / "lab.yaml", "--json").stdout)["links"]
    assert len(links) == 12 and [links[-1][key] for key in (
        "name", "rate", "delay_seconds", "loss", "queue")] == ["h10-sw0", 27.5e6, .005, .005, 15140]


@pytest.mark.parametrize("stem, name", [("campus-network-2026",) * 2, ("é" * 40, "é" * 31)])
def test_an_import_keeps_as_much_of_the_scripts_name_as_fits(lambdabed, tmp_path, stem, name):
    (tmp_path / f"{stem}.py").write_text(SCRIPT)
    lambdabed("import", f"{stem}.py", "--topo", "line", "--output", "t.yaml", cwd=tmp_path)
    assert json.loads(lambdabed("validate", tmp_path / "t.yaml", "--json").stdout)["name"] == name


def test_what_a_script_gives_to_mininet_is_listed(lambdabed, tmp_path):
    (tmp_path / "t.py").write_text(SCRIPT + "import mininet.net as m\nm.Mininet(Line(), host=int)")
    notes = lambdabed("import", tmp_path / "t.py").stderr
    assert "Mininet(): left out host=int" in notes


@pytest.mark.parametrize("more, topo, message", [
    ("", "ring", "one of: Line, line"),
    ("", "line,colour=red", "unexpected keyword argument 'colour'"),
    ("def (", "line", "SyntaxError"),
    ("def apart():\n t = Line()\n t.addLink(t.addHost('y'), t.addHost('z'))\n return t\n"
     "topos = {'a': apart}", "a", "no links lead from h2 to h0"),
    ("raise SystemExit", "line", "as it is loaded, it exits in line 16"),
])
def test_a_failed_import_writes_nothing(lambdabed, tmp_path, more, topo, message):
    (tmp_path / "t.py").write_text(SCRIPT + more)
    done = lambdabed("import", "t.py", "--topo", topo, "--output", "t.yaml", cwd=tmp_path, status=2)
    assert message in done.stderr and not (tmp_path / "t.yaml").exists()


@pytest.mark.parametrize("options, settings, note", [
    ("delay=f'{1 / 3}ms'", "rate: unlimited, delay: 0.333333ms", "rounded delay"),
    ("bw=1 / 3, loss=2 / 3", "rate: 0.333333Mbit, loss: 0.6666667%", "rounded bw"),
    ("delay='2e-05 Sec', jitter=1 / 3", "rate: unlimited, delay: 0.00002s, jitter: 0.333us",
     "rounded jitter"),
    ("params1={'bw': 10}, params2={'bw': 10.0}", "rate: 10Mbit", None),
    ("params1={'delay': '1ms'}, params2={'delay': 1000}", "rate: unlimited, delay: 1ms", None),
    ("bw=5, params1={'bw': 1}, params2={'bw': 2}", "rate: 5Mbit", None),  # as in Mininet
    ("cls=Link, intf=TCIntf, bw=5", "rate: 5Mbit", None),
    ("cls=Link, bw=5", "rate: 5Mbit", "which Mininet ignores without TCLink"),
    ("params1={'bw': 10}, params2={'bw': 1}", "rate: 10Mbit, back: {rate: 1Mbit}", None),
    ("params2={'bw': 10}", "rate: unlimited, back: {rate: 10Mbit}", None),
    ("bw=1, params1={'loss': 1}", "rate: 1Mbit, loss: 1%, back: {loss: 0}", None),
    ("params1={'bw': 1, 'max_queue_size': 2}",
     "rate: 1Mbit, queue: 3028B, back: {rate: unlimited}", None),
    ("bw=4000", "rate: 4000Mbit", "Mininet ignores more than"),
    ("params1={'bw': 5, 'use_tbf': True}, params2={'bw': 5}", "rate: 5Mbit", "use_tbf=True"),
])
def test_a_links_settings_are_carried_over(imported, options, settings, note):
    text = imported(PAIR.format(options)).stdout
    assert links_in(text) == [settings]
    assert note in text if note else "# link" not in text


@pytest.mark.parametrize("script, message", [
    (PAIR.format("delay='soon'"), "link a-b: delay='soon' is no time"),
    (PAIR.format("") + "net.addLink('a', 'c')", "KeyError in line 7"),
    (PAIR.format("") + "exit(3)", "it exits in line 7 with 3"),
    (PAIR.format("") * 2, "makes 2 networks"),
    (PAIR.format("") + "import time\nwhile True: time.sleep(1)", "waiting for a real network"),
    (PAIR.format("") + "import os\nos.execvp('true', ['true'])", "it calls os.exec()"),
    (SCRIPT + "topos['other'] = Line", "one of: Line, line, other"),
    ("print('nothing')", "nor does it call Mininet()"),
])
def test_a_network_is_refused_rather_than_guessed(imported, script, message):
    done = imported(script, status=2)
    assert message in done.stderr and done.stdout == ""


@pytest.mark.parametrize("ending, words, hosts", [
    ("topos = {'three': lambda: Line(3)}", [], 3),
    ("del topos", [], 2),
    ("if __name__ == '__main__': Mininet(Line(4), build=False).start()", [], 4),
    ("if __name__ == '__main__': Mininet(Line(int(sys.argv[1])))", [], 2),
    ("Mininet(Line(4)).start()", ["--topo", "line,5"], 5),
])
def test_the_network_that_is_meant_is_found(imported, ending, words, hosts):
    script = "\ufeffimport sys\nfrom mininet.net import Mininet" + SCRIPT + ending
    text = imported(script.replace("\n", "\r\n"), *words).stdout
    assert f"hosts: {hosts}\n" in text
    assert ("as a program, the script fails: IndexError" in text) == ("argv" in ending)


def test_a_script_starts_nothing_and_needs_no_root(lambdabed, public_folder):
    (public_folder / "t.py").write_text("""
import os, subprocess
from mininet.cli import CLI
from mininet.net import Mininet
from mininet.node import CPULimitedHost, OVSSwitch, RemoteController

assert os.geteuid() == 0
os.system("touch system")
subprocess.run(["touch", "subprocess"], check=True)
net = Mininet(host=CPULimitedHost, controller=None)
controller = net.addController("c0", controller=RemoteController)
switch = net.addSwitch("s1", cls=OVSSwitch)
for name in "h1", "h2", "h3":
    net.addLink(net.addHost(name), switch)
net.delLinkBetween(net["h3"], switch)
net.build()
net["h1"].cmd("touch node-" + net["h2"].IP())
try:
    switch.start([controller])
    CLI(net)
finally:
    open("finally", "w")
""")
    user = harness.as_user(harness.STRANGER) if os.geteuid() == 0 else []
    command = harness.copy_of_stage(public_folder) / "bin/lambdabed"
    text = harness.call(*user, command, "import", "t.py", cwd=public_folder).stdout
    assert len(links_in(text)) == 2 and "uses its network in line 19" in text
    assert [line[11:] for line in text.splitlines() if line.startswith("# not run: ")] == [
        "touch system", "touch subprocess", "h1: touch node-10.0.0.2"]
    assert sorted(os.listdir(public_folder)) == ["my prefix", "t.py"]


def test_a_topo_may_run_commands_to_build_itself(imported):
    more = "import subprocess\ntopos = {'n': lambda: Line(int(subprocess.getoutput('echo 3')))}"
    assert "hosts: 3\n" in imported(SCRIPT + more).stdout


@pytest.mark.parametrize("name, hosts, links, settings", [
    ("emptynet", 2, 2, "rate: unlimited"),
    ("controllers2", 4, 5, "rate: unlimited"),
    ("linuxrouter", 4, 6, "rate: unlimited"),
    ("nat", 4, 4, "rate: unlimited"),
    ("treeping64", 64, 72, "rate: unlimited"),
    ("limit", 2, 2, "rate: 10Mbit"),
    ("simpleperf", 4, 4, "rate: 10Mbit, delay: 5ms, loss: 10%"),
])
def test_mininets_own_examples_are_imported(real_root, public_folder, name, hosts, links, settings):
    """Not as root, so that no fault of the dry run could change the machine."""
    nobody = {"SUDO_UID": str(harness.STRANGER)}
    command = harness.copy_of_stage(public_folder) / "bin/lambdabed"
    text = harness.call(command, "import", EXAMPLES / f"{name}.py", env=nobody, cwd="/").stdout
    assert f"hosts: {hosts}\n" in text and links_in(text) == [settings] * links
