"""Writing a run's folder. The submission comes last, so that a run that fails leaves none."""

import json
import math
import shutil
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from harness import registry
from harness.contracts.dataset import Sample
from harness.contracts.experiment import Supplement
from harness.contracts.metric import Task
from harness.errors import HarnessError
from harness.library.submissions import keep_sample, record_submission
from harness.locate import kaggle_root
from harness.pipeline import save_pipeline
from harness.report.writing import write_report
from harness.result import Result
from harness.settings import Settings
from harness.study import Study, demo_notice
from harness.submission import write_submission
from harness.summary import show


def results_folder(study: Study, key: str) -> Path:
    return study.settings.output.folder(study.competition, f"{study.settings.name}-{key}")


def deliver(result: Result) -> None:
    study, summary, console = result.study, result.summary, result.study.console
    show(console, summary)
    try:
        facts = _write(result)
    except OSError as error:
        raise HarnessError(
            f"Cannot write to {result.folder}: {error.strerror}. The fits are kept; set output.dir."
        ) from error
    what = "cross-fitted" if result.ensembles else "on the folds that were run"
    fits = f"{summary['fits_run']} fits run, {summary['fits_cached']} cached"
    console.say(f"{summary['metric']} {summary['score']:.6f} {what}; {fits}; {summary['seconds']:.1f} s.")
    console.say(f"Wrote {result.folder / 'submission.csv'}: {facts}" if facts else f"Wrote {result.folder}")
    if study.demo:
        console.say(demo_notice(study.settings))


def submit(table: pd.DataFrame, folder: Path, sample: Sample | None, task: Task) -> str:
    """Write and check `submission.csv`, on Kaggle also where it is collected, and describe it."""
    facts = write_submission(table, folder / "submission.csv", sample, task)
    if (root := kaggle_root()) and not folder.samefile(root / "working"):
        shutil.copyfile(folder / "submission.csv", root / "working" / "submission.csv")
    return facts.describe()


def write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(_finite(value), indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def write_config(folder: Path, settings: Settings) -> None:
    config = json.loads(json.dumps(settings.model_dump(exclude_unset=True), default=str))
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    text = yaml.dump(config, Dumper=dumper, sort_keys=False, allow_unicode=True)
    (folder / "config.yaml").write_text(text, encoding="utf-8")


def _write(result: Result) -> str | None:
    study, summary, folder = result.study, result.summary, result.folder
    folder.mkdir(parents=True, exist_ok=True)
    for supplement in registry.build_all(Supplement, study.settings.supplements, "supplements").values():
        result.sections.extend(supplement.add(result))
    for section in result.sections:
        summary |= section.summary
    write_config(folder, study.settings)

    if result.ensembles:
        save_pipeline(result)

    write_report(result)

    facts, path = None, folder / "submission.csv"
    if result.submission is None:
        path.unlink(missing_ok=True)  # An earlier run's would pass for this one's.
    else:
        problem = next(iter(study.problems.values()))
        facts = submit(result.submission, folder, study.data.sample, problem.task)
        record_submission(study.store, study.settings, summary, folder)
        keep_sample(study.store, problem.key, study.data.sample)
    summary |= {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": round(time.monotonic() - study.started, 2),
    }
    write_json(folder / "summary.json", summary)
    return facts


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
