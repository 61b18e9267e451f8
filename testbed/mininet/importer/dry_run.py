"""Lets a Mininet script describe its network without making it.

Mininet's own code still assembles the links, so options reach each interface as they really would.
Nodes get no shell, links get no devices, and the script's commands are listed instead of run.
This keeps an ordinary script from changing the machine. It does not confine a hostile one.
"""

import contextlib
import inspect
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import mininet.clean
import mininet.cli
import mininet.log
import mininet.moduledeps
import mininet.net
import mininet.node
from mininet.link import Intf, Link, TCIntf
from mininet.net import Mininet
from mininet.node import Controller, Host, Node, OVSSwitch, RemoteController, Switch, UserSwitch

MAX_STEPS = 1000  # commands and sleeps; a script that takes more is polling
STARTING_METHODS = ("start", "stop", "run", "interact", "waitConnected", "ping", "pingFull",
                    "iperf", "monitor", "runCpuLimitTest")
PROCESS_EVENTS = {"os.exec", "os.fork", "os.forkpty", "os.kill", "os.killpg"}


def do_nothing(*_arguments: object, **_options: object) -> None:
    pass


def replace(owner: object, **attributes: object) -> None:
    for name, value in attributes.items():
        setattr(owner, name, value)


def command_text(command: object) -> str:
    if isinstance(command, (list, tuple)):
        return " ".join(command_text(part) for part in command)
    return os.fsdecode(command) if isinstance(command, bytes) else str(command)


class DryRun:
    """Changes Mininet and this process for good.

    Each Mininet gets `options`, the arguments that it was given; each of its nodes gets `options`
    too; and an interface that Mininet would shape gets `shaping`. `on_start` is called where the
    script would put its network to use, with that network if it is known.
    """

    def __init__(self, on_start: Callable[[Any], NoReturn],
                 on_refusal: Callable[[str], NoReturn]) -> None:
        self.on_start, self.on_refusal = on_start, on_refusal
        self.networks: list[Any] = []
        self.skipped: list[str] = []
        self.steps = 0
        self.in_mininet = False
        self.runs_commands = False
        self.replace_networks()
        self.replace_nodes()
        self.replace_links()
        self.replace_system()

    def skip(self, what: str) -> None:
        if not self.in_mininet:
            self.skipped.append(what)

    def step(self) -> None:
        self.steps += 1
        if self.steps > MAX_STEPS:
            self.on_refusal(f"it has slept or run a command {MAX_STEPS} times without starting a "
                            "Mininet(), so it may be waiting for a real network; build the "
                            "network with Mininet() first")

    def unlisted(self, method: Callable[..., Any]) -> Callable[..., Any]:
        """For Mininet's own setting up of addresses, which is no command of the script."""
        def call(*arguments: object, **options: object) -> Any:
            before, self.in_mininet = self.in_mininet, True
            try:
                return method(*arguments, **options)
            finally:
                self.in_mininet = before
        return call

    @contextlib.contextmanager
    def running_commands(self) -> Iterator[None]:
        self.runs_commands = True
        try:
            yield
        finally:
            self.runs_commands = False

    def replace_networks(self) -> None:
        initialise, add_host = Mininet.__init__, Mininet.addHost

        def create(network: Any, *arguments: object, **options: object) -> None:
            given = inspect.signature(initialise).bind(network, *arguments, **options).arguments
            network.options = {key: given[key] for key in given.keys() - {"self", "topo", "build"}}
            self.networks.append(network)
            initialise(network, *arguments, **options)

        # The script's own classes of node would look for daemons and control groups.
        def host(network: Any, name: str, cls: object = None, **options: object) -> Any:
            node = add_host(network, name, Host)
            node.params |= {key: options[key] for key in options.keys() & {"ip", "mac"}}
            node.options = {"cls": cls, **options}
            return node

        def switch(network: Any, name: str, cls: object = None, **options: object) -> Any:
            node = network.nameToNode[name] = Switch(name, dpid="1")
            node.options = {"cls": cls, **options}
            network.switches.append(node)
            return node

        def controller(network: Any, name: object = "c0", *_more: object, **_rest: object) -> Any:
            node = network.nameToNode[str(name)] = Controller(str(name))
            network.controllers.append(node)
            return node

        def nat(_network: object, name: str = "nat0", *_more: object, **_rest: object) -> Any:
            self.skip(f"addNAT({name})")
            return Host(name)

        replace(Mininet, __init__=create, addHost=host, addSwitch=switch, addController=controller,
                addNAT=nat, init=do_nothing, configHosts=self.unlisted(Mininet.configHosts),
                staticArp=do_nothing, startTerms=do_nothing, configureControlNetwork=do_nothing)
        replace(mininet.net, numCores=os.cpu_count)
        for owner in mininet.log, mininet.log.lg:  # or Mininet would claim to be making things
            replace(owner, setLogLevel=do_nothing)
        for name in STARTING_METHODS:
            setattr(Mininet, name, lambda network, *_more, **_rest: self.on_start(network))
        replace(mininet.cli.CLI, __init__=lambda _cli, mininet, *_more, **_rest:
                self.on_start(mininet))

    def replace_nodes(self) -> None:
        def command(node: Any, *arguments: object, **_options: object) -> str:
            self.skip(f"{node}: {command_text(arguments)}")
            return ""

        replace(Node, checkSetup=do_nothing, startShell=do_nothing, mountPrivateDirs=do_nothing,
                terminate=do_nothing, cmd=command, sendCmd=command,
                waitOutput=lambda *_more, **_rest: "")
        replace(Switch, start=lambda *_more: self.on_start(None), stop=do_nothing)
        replace(OVSSwitch, setup=do_nothing)
        replace(UserSwitch, setup=do_nothing)
        replace(Controller, checkListening=do_nothing, start=do_nothing)
        replace(RemoteController, checkListening=do_nothing)

    def replace_links(self) -> None:
        # As with tc, a later call replaces all that an earlier one set.
        def shape(interface: Any, bw: object = None, delay: object = None, jitter: object = None,
                  loss: object = None, **rest: object) -> dict[str, object]:
            if bw is not None or delay or loss or rest.get("max_queue_size") is not None:
                interface.shaping = {"bw": bw, "delay": delay, "jitter": jitter, "loss": loss,
                                     **rest}
            return {}

        replace(Link, makeIntfPair=do_nothing, delete=self.unlisted(Link.delete))
        replace(Intf, config=self.unlisted(Intf.config))
        replace(TCIntf, config=shape)

    def replace_system(self) -> None:
        start_process, system = subprocess.Popen.__init__, os.system

        def is_skipped(command: object) -> bool:
            if not self.runs_commands:
                self.skip(command_text(command))
                self.step()
            return not self.runs_commands

        def popen(process: Any, args: Any, *more: Any, **options: Any) -> None:
            if is_skipped(args):
                args = ["/bin/true"]
                options.pop("executable", None)
            start_process(process, args, *more, **options)

        def audit(event: str, _arguments: object) -> None:
            if event in PROCESS_EVENTS and not self.runs_commands:
                self.on_refusal(f"it calls {event}() before it starts a network; put the network "
                                "in a class derived from Topo, and name that with --topo")

        replace(subprocess.Popen, __init__=popen)
        replace(os, system=lambda command: 0 if is_skipped(command) else system(command),
                getuid=lambda: 0, geteuid=lambda: 0)  # Scripts insist on root.
        replace(time, sleep=lambda _seconds: self.step())
        for module in mininet.moduledeps, mininet.node:
            replace(module, pathCheck=do_nothing)
        replace(mininet.clean, cleanup=lambda: self.skip("cleanup()"))
        replace(mininet.clean.Cleanup, cleanup=mininet.clean.cleanup)
        sys.addaudithook(audit)
