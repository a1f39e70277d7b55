"""A Kaggle competition harness: no fit is paid for twice, no score flatters, no submission is malformed.

Everything that a notebook or a plugin needs is exported here.
"""

from harness.api import run
from harness.contracts.block import Block, FittedBlock, Labels, StaticBlock
from harness.contracts.combining import Blender, Overlay
from harness.contracts.dataset import PART, Data, Dataset, Request, Sample, Source
from harness.contracts.experiment import Portfolio, Section, Supplement
from harness.contracts.metric import Metric, Task, Truth
from harness.contracts.model import Context, Matrix, Model, Rows
from harness.contracts.plugin import Array, Plugin, State, Typed
from harness.errors import HarnessError, suggest
from harness.kinds import Binary, Kind, Multiclass, Multilabel, Quantile, Regression, Survival
from harness.result import Result
from harness.statistics import decide
from harness.tables import read_table

__all__ = [
    "PART",
    "Array",
    "Binary",
    "Blender",
    "Block",
    "Context",
    "Data",
    "Dataset",
    "FittedBlock",
    "HarnessError",
    "Kind",
    "Labels",
    "Matrix",
    "Metric",
    "Model",
    "Multiclass",
    "Multilabel",
    "Overlay",
    "Plugin",
    "Portfolio",
    "Quantile",
    "Regression",
    "Request",
    "Result",
    "Rows",
    "Sample",
    "Section",
    "Source",
    "State",
    "StaticBlock",
    "Supplement",
    "Survival",
    "Task",
    "Truth",
    "Typed",
    "decide",
    "read_table",
    "run",
    "suggest",
]
