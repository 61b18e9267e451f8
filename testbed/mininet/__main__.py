"""Usage: python3 THIS-FOLDER ORDER.json CHANNEL-FD. A cluster's init runs it."""

import sys

from driver.main import main

sys.exit(main(sys.argv[1], int(sys.argv[2])))
