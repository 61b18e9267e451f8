"""Turns a Mininet script into a topology file."""
