"""`command=export`: members' predictions for teammates, a past submission, or models as ONNX."""

from pathlib import Path
from typing import Literal

from harness.commands import Frames
from harness.console import Console
from harness.errors import HarnessError, suggest
from harness.library.gathering import Choice, gather, keep_best
from harness.library.prediction_files import LABELS, write_labels, write_pair
from harness.library.submissions import find_submission
from harness.settings import Settings
from harness.store.keys import digest
from harness.study import open_store


class ExportSettings(Choice):
    files: Literal["csv", "npy"] = "csv"
    run: str | None = None


def main(settings: Settings, frames: Frames) -> Path:
    """Returns the folder written."""
    formats = {"oof": _predictions, "submission": _submission, "onnx": _models}
    if settings.format not in formats:
        cause = f"There is no format '{settings.format}'." if settings.format else "command=export needs a format=."
        raise HarnessError(f"{cause} {suggest(settings.format or '', formats)}")
    try:
        return formats[settings.format](settings, frames)
    except OSError as error:
        raise HarnessError(f"Cannot write {error.filename}: {error.strerror}. Set output.dir.") from error


def _predictions(settings: Settings, frames: Frames) -> Path:
    own = settings.section("export", ExportSettings)
    gathered = keep_best(gather(open_store(settings), settings, frames, own, "export"), own.top)
    key = digest([each.id for each in gathered.members.values()], own.files)[:8]
    folder = settings.output.folder(gathered.basis.competition, f"oof-{key}")
    folder.mkdir(parents=True, exist_ok=True)
    for name, member in gathered.members.items():
        write_pair(folder, name, member, gathered.basis, own.files)
    write_labels(folder, gathered.basis.truth)
    Console(settings.quiet).say(
        f"Wrote {folder}: {LABELS}, and OOF and test predictions of {', '.join(gathered.members)}."
    )
    return folder


def _submission(settings: Settings, frames: Frames) -> Path:
    if (run := settings.section("export", ExportSettings).run) is None:
        raise HarnessError("Name the run with export.run=, as its summary.json, its folder or its key.")
    _, meta, content = find_submission(open_store(settings), run, "export.run")
    folder = settings.output.folder(Path(meta["competition"]).name, Path(f"{meta['experiment']}-{meta['run']}").name)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "submission.csv").write_bytes(content)
    Console(settings.quiet).say(f"Wrote {folder / 'submission.csv'}, byte for byte as it was first written.")
    return folder


def _models(settings: Settings, frames: Frames) -> Path:
    from harness.onnx_export import export_onnx

    return export_onnx(settings, frames)
