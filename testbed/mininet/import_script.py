"""Usage: python3 import_script.py SCRIPT [TOPO]. `lambdabed import` runs it."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parent))  # which Python's isolated mode leaves out
    from importer.script import Import

    Import(Path(sys.argv[1]), *sys.argv[2:]).run()
