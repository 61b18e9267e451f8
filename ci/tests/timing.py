"""What the tests of the clock share. Times are in nanoseconds."""

MICROSECOND = 1000
MILLISECOND = 1_000_000


def figures(output):
    """{name: number}, from a program that includes programs/timing.h."""
    pairs = [line.rsplit(" ", 1) for line in output.splitlines()]
    return {name: int(number) for name, number in pairs}


def on_host(cluster, host, *command):
    return figures(cluster.exec(host, *command).stdout)


def in_job(cluster, *words):
    """The job's verdict must be ok."""
    return figures(cluster.mpirun("--strict", *words).stdout)
