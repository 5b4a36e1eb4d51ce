"""A sweep as TensorBoard's event files, with one TensorBoard run for each of ours."""

import re
import shlex
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from dementia_lightning.files import fingerprint
from dementia_lightning.reporting.dashboard import Dashboard
from dementia_lightning.reporting.logger_content import Content, run_content, run_name, run_state
from dementia_lightning.runs.folder import Run
from dementia_lightning.runs.sweep import Sweep

_FOLDER = "tensorboard"
_RESULTS = ("auroc", "auroc_low", "auroc_high", "sensitivity", "specificity")
"""Each is a column of the HParams table, which has no room for every metric and level."""


class TensorBoardLogger(Dashboard):
    """Writes curves, settings and results to the sweep's `tensorboard/`."""

    def __init__(self) -> None:
        self._training: dict[Path, _Events] = {}

    def log_progress(self, run: Run, content: Content) -> None:
        if run.path not in self._training:
            self._training[run.path] = _Events(_folder(run), content)
        self._training[run.path].extend(content.history)

    def log_run(self, run: Run) -> None:
        events, state = self._training.pop(run.path, None), fingerprint(run_state(run))
        receipt = _folder(run) / f"logged-{state[:16]}"
        if not events and (receipt.exists() or run.info.status not in ("done", "failed")):
            return
        content = run_content(run)
        events = events or _Events(_folder(run), content)
        events.extend(content.history)
        results = {name: content.summary.get(f"participant_{name}") for name in _RESULTS}
        results["failed"] = content.failed
        events.write_scalars([(0, {f"result/{k}": v for k, v in results.items() if v is not None})])
        receipt.touch()

    def log_sweep(self, sweep: Sweep) -> str:
        folder = shlex.quote(str(sweep.path / _FOLDER))
        return f"To see it in TensorBoard: tensorboard --logdir {folder}"


def _folder(run: Run) -> Path:
    return run.path.parent / _FOLDER / run_name(run)


class _Events:
    """A new event file, in place of a run's earlier ones.

    TensorBoard's own writers would put the host's name in the file's.
    """

    def __init__(self, folder: Path, content: Content) -> None:
        from tensorboard.plugins.hparams.summary_v2 import hparams_pb

        folder.mkdir(parents=True, exist_ok=True)
        for earlier in [*folder.glob("logged-*"), *folder.glob("events.out.tfevents.*")]:
            earlier.unlink(missing_ok=True)
        # A TensorBoard that is open reads only what is appended, or what is in a later file.
        self._file, self._rows = folder / f"events.out.tfevents.{time.time_ns()}", 0
        settings = hparams_pb(content.config, trial_id=content.name)
        self._write([{"file_version": "brain.Event:2"}, {"summary": settings}])

    def extend(self, history: Sequence[Mapping[str, float]]) -> None:
        """Write the rows that are new."""
        self.write_scalars((int(row["epoch"]), row) for row in history[self._rows :])
        self._rows = len(history)

    def write_scalars(self, steps: Iterable[tuple[int, Mapping[str, float]]]) -> None:
        """Write each step's values. TensorBoard sets `train_loss/fold_0` beside `train_loss`."""
        self._write(
            {"step": step, "summary": {"value": [{"tag": tag, "simple_value": float(value)}]}}
            for step, values in steps
            for key, value in values.items()
            if (tag := re.sub(r"_(fold_\d+)$", r"/\1", key)) != "epoch"
        )

    def _write(self, events: Iterable[dict[str, Any]]) -> None:
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer.record_writer import RecordWriter

        with self._file.open("ab") as file:
            for event in events:
                RecordWriter(file).write(Event(wall_time=time.time(), **event).SerializeToString())
