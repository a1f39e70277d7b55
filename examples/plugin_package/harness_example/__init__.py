"""Example plugins for the harness."""
