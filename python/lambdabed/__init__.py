"""Runs MPI programs on emulated networks, steers those networks, and reads the results.

docs/python.md is the manual. The package needs the command `lambdabed` for all but reading files.
"""

from .cluster import Cluster, LinkState, connect, up
from .comparisons import ComparedRun, Comparison, Variant, compare, read_comparison
from .control import Circuit, Hop, Schedule, Way
from .errors import CommandError, Error, FormatError, RequestError
from .jobs import Result, run
from .model import Model
from .planning.network import Demand, Network
from .reports import Job, LinkCounters, Rank, Report, read_report
from .steering import Pair, Route
from .topology import Topology
from .traces import LinkSample, Message, Span, Trace, read_trace

__all__ = [
    "Circuit", "Cluster", "CommandError", "ComparedRun", "Comparison", "Demand", "Error",
    "FormatError", "Hop", "Job", "LinkCounters", "LinkSample", "LinkState", "Message", "Model",
    "Network", "Pair", "Rank", "Report", "RequestError", "Result", "Route", "Schedule", "Span",
    "Topology", "Trace", "Variant", "Way", "compare", "connect", "read_comparison", "read_report",
    "read_trace", "run", "up",
]
