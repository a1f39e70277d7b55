"""Sweeps: one job for each combination of values, under any of Hydra's launchers."""
