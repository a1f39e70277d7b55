from harness_example.centroids import Centroids
from harness_example.median import Median
from harness_example.row_statistics import RowStatistics
from harness_example.temperature import Temperature

from harness.testing import check_blender, check_block, check_model, check_overlay


def test_block():
    check_block(RowStatistics())


def test_model():
    check_model(Centroids())


def test_blender():
    check_blender(Median())


def test_overlay():
    check_overlay(Temperature())
