"""RealMLP, from Holzmüller, Grinsztajn and Steinwart, "Better by Default" (NeurIPS 2024)."""

from harness_plugins.models.realmlp.model import RealMLP

__all__ = ["RealMLP"]
