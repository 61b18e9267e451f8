"""The Mininet driver: builds the nodes and links of an expanded topology."""
