"""The program that the command starts for `--plan FILE.py`, with its socket as descriptor 3."""

import socket
import sys
from pathlib import Path

if __name__ == "__main__":
    # The folder can be Debian's own, which must not stay ahead of the user's PYTHONPATH.
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
    import lambdabed  # noqa: F401
    del sys.path[0]
    from lambdabed.planning.runner import serve

    serve(sys.argv[1], socket.socket(fileno=3))
