"""`command=predict`: a finished run's kept models on a new file."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import cpu_count

from harness import registry
from harness.commands import Frames
from harness.console import Console
from harness.contracts.dataset import Dataset, Sample
from harness.contracts.experiment import Supplement
from harness.contracts.plugin import Array, State, Typed
from harness.delivery import submit
from harness.errors import HarnessError
from harness.inference import Inference
from harness.result import blend_name, named_predictions
from harness.settings import Settings
from harness.store.keys import digest
from harness.store.store import Store
from harness.stored_task import restore_task
from harness.study import open_store
from harness.submission import build_submission


class PredictSettings(Typed):
    file: Path | None = None
    run: str | None = None


def main(settings: Settings, frames: Frames) -> pd.DataFrame:
    """Returns the submission for a run that made one, else every prediction by id."""
    own, store, console = settings.section("predict", PredictSettings), open_store(settings), Console(settings.quiet)
    source = frames["test"] if "test" in frames else _file(own)
    meta, pipeline = _find_pipeline(store, settings, own.run)
    console.say(
        f"Predicting with {meta['competition']}/{meta['experiment']}-{meta['run']}: {', '.join(meta['models'])}."
    )
    ids, frame = registry.build(Dataset, pipeline["dataset"], "The saved data set").load_new(source, pipeline["schema"])
    if not len(frame):
        raise HarnessError("There are no rows to predict.")

    inference = Inference(store, pipeline, frame, settings.executor.threads or cpu_count())
    for name, keys in meta["models"].items():
        inference.predict_member(name, keys)
    final = {name: inference.predict_task(name) for name in pipeline["tasks"]}
    if inference.changed:
        console.say(f"The code of {', '.join(sorted(inference.changed))} has changed since these models were trained.")

    label = f"{meta['experiment']}-{meta['run']}-predict-{digest(ids, list(final.values()))[:8]}"
    folder = settings.output.folder(meta["competition"], label)
    folder.mkdir(parents=True, exist_ok=True)
    table = _table(pipeline, ids, inference.members, final)
    for each in pipeline.get("supplements", ()):
        added = registry.build(Supplement, each["spec"], "A saved supplement").columns(final, each["kept"])
        table = table.assign(**{name: column.array for name, column in added.items()})
    table.to_parquet(folder / "predictions.parquet")
    console.say(f"Wrote {folder / 'predictions.parquet'}: {len(table):,} rows.")
    if not pipeline["submits"]:
        return table
    saved = next(iter(pipeline["tasks"].values()))
    task = restore_task(saved["task"])
    decided = task.metric.decide(task, final[task.name], saved["rule"])
    sample, id_column = _sample(pipeline["sample"]), pipeline.get("id_column", "id")
    submission = build_submission(ids, decided, task, sample, id_column=id_column, new_ids=True)
    console.say(f"Wrote {folder / 'submission.csv'}: {submit(submission, folder, None, task)}")
    return submission


def _file(own: PredictSettings) -> Path:
    if own.file is None or not own.file.expanduser().exists():
        raise HarnessError(
            f"predict.file: {own.file} does not exist."
            if own.file
            else "Name the rows to predict with predict.file=FILE."
        )
    return own.file.expanduser()


def _find_pipeline(store: Store, settings: Settings, run: str | None) -> tuple[dict[str, Any], State]:
    """The run that `predict.run` names, else the latest of the experiment."""
    found = {key: meta for key in store.keys("pipelines") if (meta := store.meta("pipelines", key))}
    if run is not None:
        summary = Path(run) / "summary.json"
        wanted = (
            json.loads(summary.read_bytes()).get("run") if summary.is_file() else run.rstrip("/").rpartition("-")[2]
        )
        found = {key: meta for key, meta in found.items() if meta["run"] == wanted}
    elif settings.name != Settings().name:
        found = {key: meta for key, meta in found.items() if meta["experiment"] == settings.name}
    if not found:
        raise HarnessError(
            f"The store {store.root} holds no such run. Run the experiment with keep_models=true, or set cache.dir."
        )
    if run is None and len(competitions := sorted({meta["competition"] for meta in found.values()})) > 1:
        named = {settings.competition.slug, Path(str(settings.data.get("dir"))).name}
        found = {key: meta for key, meta in found.items() if meta["competition"] in named}
        if not found:
            raise HarnessError(
                f"The store holds runs for {', '.join(competitions)}. Name one with predict.run=ITS_FOLDER."
            )

    key, meta = max(found.items(), key=lambda item: item[1]["saved"])
    lacking = {name: sum(store.meta("models", each) is None for each in keys) for name, keys in meta["models"].items()}
    if any(lacking.values()) or (pipeline := store.get("pipelines", key)) is None:
        refits = ", ".join(f"{name} ({count} fits)" for name, count in lacking.items() if count) or "nothing"
        raise HarnessError(
            f"The models of {meta['experiment']}-{meta['run']} were not kept. "
            f"Run it again with keep_models=true, which must refit {refits}."
        )
    return meta, pipeline


def _table(pipeline: State, ids: pd.Index, members: dict[str, Array], final: dict[str, Array]) -> pd.DataFrame:
    sources = [(name, pipeline["members"][name], each) for name, each in members.items()]
    sources += [(blend_name(name, len(final)), pipeline["tasks"][name], each) for name, each in final.items()]
    frames = [named_predictions(name, restore_task(saved["task"]), each, ids) for name, saved, each in sources]
    return pd.concat(frames, axis=1).rename_axis("id")


def _sample(saved: State) -> Sample | None:
    if saved is None:
        return None
    return Sample(pd.DataFrame(columns=saved["table"]), saved["id_column"], tuple(saved["columns"]), saved["per_class"])
