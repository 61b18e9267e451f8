"""The configuration of one switch, as transactions for `ovsdb-tool transact`."""

import json

from .model import Specification

Operation = dict[str, object]

PORTS_PER_TRANSACTION = 100  # each is one argument, and the kernel limits those


def _insert(table: str, label: str, **row: object) -> Operation:
    return {"op": "insert", "table": table, "uuid-name": label, "row": row}


def _reference(label: str) -> list[str]:
    return ["named-uuid", label]


def _settings(settings: dict[str, str]) -> list[object]:
    return ["map", list(settings.items())]


def _bridge(name: str, datapath_id: str, spec: Specification) -> list[Operation]:
    return [
        _insert("Interface", "local_interface", name=name, type="internal"),
        _insert("Port", "local_port", name=name, interfaces=_reference("local_interface")),
        _insert(
            "Controller",
            "controller",
            target=f"unix:{spec['openflow']}",
            connection_mode="out-of-band",
            max_backoff=1000,
            inactivity_probe=0,
        ),
        _insert(
            "Bridge",
            "bridge",
            name=name,
            ports=_reference("local_port"),
            datapath_type="system" if spec["datapath"] == "kernel" else "netdev",
            fail_mode="secure",
            protocols="OpenFlow13",
            controller=_reference("controller"),
            other_config=_settings({"datapath-id": datapath_id, "disable-in-band": "true"}),
        ),
        _insert(
            "Open_vSwitch",
            "root",
            bridges=_reference("bridge"),
            other_config=_settings(
                {
                    "n-handler-threads": "1",
                    "n-revalidator-threads": "1",
                    "max-idle": "86400000",  # or a flow's first packet after a pause is slow
                    "stats-update-interval": "3600000",  # of the database's copy, which none reads
                }
            ),
        ),
    ]


def _ports(ports: list[tuple[str, int]]) -> list[Operation]:
    # Open vSwitch removes a port's shaper unless its QoS has this type.
    operations = [_insert("QoS", "qos", type="linux-noop")]
    for name, number in ports:
        operations += [
            _insert("Interface", f"interface_{name}", name=name, ofport_request=number),
            _insert(
                "Port",
                f"port_{name}",
                name=name,
                interfaces=_reference(f"interface_{name}"),
                qos=_reference("qos"),
            ),
        ]
    added = ["set", [_reference(f"port_{name}") for name, _ in ports]]
    return operations + [
        {"op": "mutate", "table": "Bridge", "where": [], "mutations": [["ports", "insert", added]]}
    ]


def transactions(
    name: str, datapath_id: str, spec: Specification, ports: list[tuple[str, int]]
) -> list[str]:
    batches = [
        _ports(ports[first:][:PORTS_PER_TRANSACTION])
        for first in range(0, len(ports), PORTS_PER_TRANSACTION)
    ]
    batches[0] = _bridge(name, datapath_id, spec) + batches[0]
    return [json.dumps(["Open_vSwitch", *batch]) for batch in batches]
