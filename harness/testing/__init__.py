"""Conformance checks for plugins. Each raises `AssertionError`, saying which promise was broken."""

from harness.testing.blocks import check_block
from harness.testing.combining import check_blender, check_metric, check_overlay
from harness.testing.models import check_model
from harness.testing.samples import sample_frame

__all__ = ["check_blender", "check_block", "check_metric", "check_model", "check_overlay", "sample_frame"]
