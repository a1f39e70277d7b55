"""An XGBoost booster as an ONNX graph, built from its JSON. onnxmltools' converter is silently wrong for AFT."""

import json
from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

from harness import Array, Kind

if TYPE_CHECKING:
    from xgboost import Booster

_INVERSE_LINKS = {
    **dict.fromkeys(("binary:logistic", "reg:logistic"), "Sigmoid"),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie"), "Exp"),
    "multi:softprob": "Softmax",
}

Attributes = dict[str, list[Any]]


def booster_graph(booster: "Booster", columns: int, kind: Kind, scale: float | None = None) -> bytes:
    """From float32 `x` to `predictions`. For survival those are the margin, mean log(1 + time), and `scale`."""
    from onnx import TensorProto, helper, numpy_helper

    learner = json.loads(booster.save_raw("json"))["learner"]
    forest = learner["gradient_booster"]["model"]
    intercepts = _intercepts(booster, forest, columns)
    attributes: Attributes = defaultdict(list)
    # XGBoost sums in float32 from the intercept on. As `base_values` it would come last, and round differently.
    for output, intercept in enumerate(intercepts):
        _add_leaf(attributes, output, 0, output, float(intercept))
    for number, (tree, output) in enumerate(zip(forest["trees"], forest["tree_info"], strict=True), len(intercepts)):
        _add_tree(attributes, number, tree, output)

    trees = helper.make_node("TreeEnsembleRegressor", ["x"], ["margin"], domain="ai.onnx.ml", n_targets=len(intercepts))
    trees.attribute.extend(helper.make_attribute(name, values) for name, values in attributes.items())
    last, constants = _INVERSE_LINKS.get(learner["objective"]["name"], "Identity"), {}
    if kind.name == "survival":
        last, constants = "Pad", {"second_column": np.array([0, 0, 0, 1]), "scale": np.array(scale, np.float32)}
    graph = helper.make_graph(
        [trees, helper.make_node(last, ["margin", *constants], ["predictions"])],
        "xgboost",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["rows", columns])],
        [helper.make_tensor_value_info("predictions", TensorProto.FLOAT, ["rows", kind.outputs])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())


def _intercepts(booster: "Booster", forest: dict[str, Any], columns: int) -> Array:
    """The first round's margin less its leaves. The stored base_score's scale varies by objective and version."""
    import xgboost

    row = xgboost.DMatrix(np.full((1, columns), np.nan), feature_types=booster.feature_types, enable_categorical=True)
    margin = booster.predict(row, output_margin=True, iteration_range=(0, 1)).ravel()
    leaves = booster.predict(row, pred_leaf=True, iteration_range=(0, 1)).ravel().astype(int)
    for tree, output, leaf in zip(forest["trees"], forest["tree_info"], leaves, strict=False):
        margin[output] -= tree["split_conditions"][leaf]
    return np.asarray(margin)


def _add_tree(attributes: Attributes, number: int, tree: dict[str, Any], output: int) -> None:
    segments = zip(tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True)
    going_right = {node: tree["categories"][start : start + size] for node, start, size in segments}
    spare_id, waiting = len(tree["left_children"]), [0]
    while waiting:
        node = waiting.pop()
        left, right, column = (tree[name][node] for name in ("left_children", "right_children", "split_indices"))
        value, missing_left = float(tree["split_conditions"][node]), tree["default_left"][node]
        if left < 0:
            _add_leaf(attributes, number, node, output, value)
            continue
        waiting += [right, left]
        if node not in going_right:
            _add_node(attributes, number, node, "BRANCH_LT", column, value, left, right, missing_left)
            continue
        # A set of categories becomes a chain of equality tests, which ends at the left child.
        chain = [node, *range(spare_id, spare_id + len(going_right[node]) - 1), left]
        spare_id += len(going_right[node])
        for test, otherwise, code in zip(chain, chain[1:], going_right[node], strict=False):
            _add_node(attributes, number, test, "BRANCH_EQ", column, float(code), right, otherwise, 1 - missing_left)


def _add_leaf(attributes: Attributes, tree: int, node: int, output: int, value: float) -> None:
    _add_node(attributes, tree, node, "LEAF", 0, 0.0, 0, 0, 0)
    for name, each in {"treeids": tree, "nodeids": node, "ids": output, "weights": value}.items():
        attributes[f"target_{name}"].append(each)


_NODE_FIELDS = (
    *("nodes_treeids", "nodes_nodeids", "nodes_modes", "nodes_featureids", "nodes_values"),
    *("nodes_truenodeids", "nodes_falsenodeids", "nodes_missing_value_tracks_true"),
)


def _add_node(attributes: Attributes, *fields: float | str) -> None:
    for name, value in zip(_NODE_FIELDS, fields, strict=True):
        attributes[name].append(value)
