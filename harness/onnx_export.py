"""Exporting each member's refit as an ONNX graph, checked against the native predictions every time."""

import json
import re
import shutil
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from harness import registry
from harness.commands import Frames
from harness.contracts.experiment import Supplement
from harness.contracts.model import Matrix, Model
from harness.contracts.plugin import Array
from harness.delivery import write_json
from harness.errors import HarnessError
from harness.experiment import announce, conclude, prepare
from harness.fitting.fold_model import FoldModel
from harness.fitting.heads import head_kinds
from harness.kinds import Kind, Quantile
from harness.members import Member
from harness.plan import BASELINE, experiment_members
from harness.report.workings import sampled
from harness.result import Result
from harness.scheduler import carry_out
from harness.settings import Settings
from harness.study import demo_notice, open_study

if TYPE_CHECKING:
    from onnx import GraphProto

TOLERANCE = 1e-5
"""Both absolute and relative."""
_CHECKED_ROWS = 2000
_BLANKED_SHARE = 0.2


@dataclass(frozen=True)
class Parity:
    """`used` is the largest share of the tolerance that any prediction took."""

    rows: int
    largest_difference: float
    used: float


def export_onnx(settings: Settings, frames: Frames | None = None) -> Path:
    """Write `<member>.onnx` and `<member>.json` into the run's `onnx` folder, fitting only what the store lacks."""
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        raise HarnessError("Exporting to ONNX needs two more packages: pip install onnx onnxruntime")
    study = open_study(settings.amended({"keep_models": True, "refit": True, "folds": {"run": None}}), frames)
    plan, combiners = prepare(study, experiment_members(study))
    members = [member for name, member in plan.members.items() if not name.endswith(BASELINE)]
    for member in members:
        _require_exportable(member)
    announce(study, plan)
    outcome = carry_out(study, plan)
    outcome.raise_failures()
    result = conclude(study, plan, outcome, combiners)

    folder = result.folder / "onnx"
    # Nothing reaches the folder unless every member has passed.
    with TemporaryDirectory() as temporary:
        staged = Path(temporary)
        checks = {member.name: _write_member(result, member, staged) for member in members}
        supplements = registry.build_all(Supplement, study.settings.supplements, "supplements")
        lines = [line for each in supplements.values() for line in each.export(result, staged)]
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for file in staged.iterdir():
                shutil.move(file, folder / file.name)
        except OSError as error:
            raise HarnessError(f"Cannot write to {folder}: {error.strerror}. Set output.dir.") from error
    study.console.table(
        "ONNX against native predictions",
        ["member", "rows", "largest difference", "share of tolerance"],
        [(name, each.rows, f"{each.largest_difference:.1e}", f"{each.used:.0%}") for name, each in checks.items()],
    )
    for line in (f"Wrote {folder}", *lines, *([demo_notice(settings)] if study.demo else [])):
        study.console.say(line)
    return folder


def member_graph(fitted: FoldModel) -> bytes:
    """The heads' graphs side by side, then what `Kind.from_training` does."""
    from onnx import TensorProto, compose, helper, load_from_string

    kind, width = fitted.context.kind, len(fitted.columns)
    heads = [
        load_from_string(fitted.model.to_onnx(head.fitted, width, replace(fitted.context, kind=own)))
        for head, own in zip(fitted.heads, head_kinds(fitted.model, kind), strict=True)
    ]
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["rows", width])
    predictions = helper.make_tensor_value_info("predictions", TensorProto.FLOAT, ["rows", kind.outputs])
    graph = helper.make_graph([], "member", [x], [predictions])
    for number, head in enumerate(heads):
        own = compose.add_prefix_graph(head.graph, f"head{number}_")
        graph.node.extend([helper.make_node("Identity", ["x"], [f"head{number}_x"]), *own.node])
        graph.initializer.extend(own.initializer)
    outputs = [f"head{number}_predictions" for number in range(len(heads))]
    graph.node.append(helper.make_node("Concat", outputs, ["joined"], axis=1))
    _add_last_steps(graph, kind)
    model = helper.make_model(graph, opset_imports=heads[0].opset_import, ir_version=heads[0].ir_version)
    return bytes(model.SerializeToString())


def check_parity(name: str, graph: bytes, fitted: FoldModel, x: Matrix) -> Parity:
    """Compare on the rows of `x`, on copies with values blanked at random, and on a row with none."""
    import onnxruntime

    blank = np.random.default_rng(0).random(x.values.shape) < _BLANKED_SHARE
    values = np.vstack([x.values, np.where(blank, np.nan, x.values), x.values[:1] * np.nan]).astype(np.float32)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Several threads would sum the trees in another order.
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    native = fitted.predict(Matrix(values, x.levels))
    difference = np.abs(session.run(["predictions"], {"x": values})[0] - native)
    parity = Parity(len(values), float(difference.max()), float((difference / (TOLERANCE * (1 + abs(native)))).max()))
    if not parity.used <= 1:
        raise HarnessError(
            f"The ONNX graph of {name} differs from its native predictions by up to {parity.largest_difference:.2g}, "
            "so nothing was exported. Leave the member out with only=[...], or use command=predict."
        )
    return parity


def _require_exportable(member: Member) -> None:
    model = member.training.model
    obstacles = {
        f"{registry.name_of(model)} models have no ONNX form": type(model).to_onnx is Model.to_onnx,
        "it builds on other members": member.upstream,
        "it averages several seeds": len(member.refits) > 1,
        "it has refit: false": not member.refits,
        "its name is no file name": not re.fullmatch(r"\w[\w.+-]*", member.name),
    }
    for obstacle in (text for text, applies in obstacles.items() if applies):
        raise HarnessError(
            f"{member.name} cannot be exported: {obstacle}. Choose XGBoost members of one seed with only=[...]."
        )


def _write_member(result: Result, member: Member, folder: Path) -> Parity:
    fitted, task = result.model(member.name, None), member.problem.task
    if any(head.classes is not None for head in fitted.heads):
        raise HarnessError(f"{member.name} cannot be exported: its training rows lack a class. Add rows of each.")
    refit, graph = member.refits[0], member_graph(fitted)
    rows = result.matrix_rows(refit, sampled(np.arange(len(refit.split.rows)), _CHECKED_ROWS))
    parity = check_parity(member.name, graph, fitted, fitted.encode(rows))
    (folder / f"{member.name}.onnx").write_bytes(graph)
    described = {
        "member": member.id,
        "kind": task.kind.name,
        "outputs": task.output_names(),
        "classes": task.classes,
        "rule": _rule(result, member),
        "columns": fitted.encoding,
        "parity": vars(parity),
    }
    write_json(folder / f"{member.name}.json", described)
    return parity


def _rule(result: Result, member: Member) -> Any:
    """The metric's step from this member's predictions to labels, fitted on its OOF."""
    finished, truth = result.members[member.name], member.problem.truth
    rule = truth.task.metric.fit_rule(truth.take(finished.covered), finished.oof[finished.covered])
    return json.loads(json.dumps(rule, default=lambda array: array.tolist()))


def _add_last_steps(graph: "GraphProto", kind: Kind) -> None:
    from onnx import helper, numpy_helper

    constants: dict[str, Array] = {}
    if kind.log_target:
        constants["one"] = np.array(1, np.float32)
        nodes = [
            helper.make_node("Exp", ["joined"], ["grown"]),
            helper.make_node("Sub", ["grown", "one"], ["unbounded"]),
            helper.make_node("Relu", ["unbounded"], ["predictions"]),
        ]
    elif isinstance(kind, Quantile):
        constants["count"] = np.array([kind.outputs])
        nodes = [helper.make_node("TopK", ["joined", "count"], ["predictions", "order"], largest=0)]
    else:
        nodes = [helper.make_node("Identity", ["joined"], ["predictions"])]
    graph.node.extend(nodes)
    graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
