"""What runs a user's planner: `start.py` is the program, and `network.py` what the planner sees."""
