"""The Mininet driver's command line. A cluster's init runs this folder as a program."""

import argparse
import sys
from pathlib import Path

from driver.main import main

parser = argparse.ArgumentParser(description="Builds a cluster's nodes and links.")
parser.add_argument("--specification", type=Path, required=True, help="as in driver/model.py")
parser.add_argument("--channel-fd", type=int, required=True, help="a socket to init")
options = parser.parse_args()
sys.exit(main(options.specification, options.channel_fd))
