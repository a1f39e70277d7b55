"""Ablation: whether a change to a member helped, or is noise."""
