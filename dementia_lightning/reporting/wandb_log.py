"""Copying finished runs to Weights & Biases, once each."""

import os
import shlex
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from dementia_lightning.errors import UserError, require_choice
from dementia_lightning.files import fingerprint, write_text
from dementia_lightning.reporting.results import Group, groups
from dementia_lightning.reporting.wandb_content import CHARTS, Content, run_content, sweep_content
from dementia_lightning.runs.folder import Run
from dementia_lightning.runs.sweep import Sweep

# By default W&B records the host, user, command line, paths, git remote and terminal.
_PRIVATE: dict[str, Any] = {
    "console": "off",
    "disable_code": True,
    "disable_git": True,
    "disable_job_creation": True,
    "host": "anonymous",
    "silent": True,
    "symlink": False,
    "use_dot_wandb": False,
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
}


@dataclass(frozen=True)
class WandbLogger:
    """Logs run folders to W&B, keeping its files in the sweep's `wandb/`.

    Attributes:
        mode: `offline` only writes files, for `wandb sync` to send later.
        project: The W&B project.
        entity: Its team or user, if not the account's default.
    """

    mode: Literal["offline", "online"] = "offline"
    project: str = "dementia-lightning"
    entity: str | None = None

    def __post_init__(self) -> None:
        require_choice("logger.mode", self.mode, ("offline", "online"))

    def log_run(self, run: Run) -> None:
        """Log a finished run, unless it has been. `log_sweep` stops W&B's background process.

        Raises:
            UserError: If W&B refuses or cannot be reached.
        """
        if run.info.status == "done":
            sweep = run.path.parent
            state = [run.info.settings, run.metrics]
            self._once(
                sweep, run.name, state, lambda: self._send(sweep, run.name, run_content(run))
            )

    def log_sweep(self, sweep: Sweep) -> str:
        """Log the leaderboard as the sweep's one summary run, and say where the runs are."""
        found = groups(sweep)
        state = [
            [run.name, run.info.status, run in c.done and run.metrics]
            for group in found
            for c in group.configurations
            for run in c.runs
        ]
        folder = sweep.path
        try:
            self._once(
                folder,
                "summary",
                state,
                lambda: self._send(folder, "summary", sweep_content(found)),
            )
            if self.mode == "offline":
                return (
                    f"To upload to W&B: wandb sync {shlex.quote(str(folder / 'wandb'))}/offline-*"
                )
            view = [found[0].first.info.comparable, found[0].keys]
            url = self._once(folder, "workspace", view, lambda: self._workspace(folder, found[0]))
            return f"W&B workspace: {url}"
        finally:
            if "WANDB_SERVICE" in os.environ:
                with _wandb() as wandb:
                    wandb.teardown()

    def _once(self, sweep: Path, name: str, state: Any, work: Callable[[], str]) -> str:
        """Do `work` unless it was finished for this state, and give what it gave."""
        receipt = sweep / "wandb" / "logged" / f"{self.mode}-{name}"
        wanted = fingerprint([asdict(self), state])
        done, _, result = (receipt.read_text() if receipt.is_file() else "").partition(" ")
        if done != wanted:
            receipt.unlink(missing_ok=True)
            result = work()
            write_text(receipt, f"{wanted} {result}")
        return result

    def _send(self, sweep: Path, name: str, content: Content) -> str:
        """Write one W&B run and give its id. That is fixed, so a second try replaces the first."""
        group = _group_name(sweep)
        run_id = fingerprint([group, name])[:16]
        if self.mode == "offline":
            for earlier in (sweep / "wandb").glob(f"offline-run-*-{run_id}"):
                shutil.rmtree(earlier)
        with (
            _wandb() as wandb,
            wandb.init(
                **asdict(self),
                dir=sweep,
                id=run_id,
                name=content.name,
                group=group,
                job_type=content.job_type,
                tags=content.tags,
                config=content.config,
                resume="allow" if self.mode == "online" else None,
                reinit="create_new",
                settings=wandb.Settings(**_PRIVATE),
            ) as run,
        ):
            run.define_metric("*", step_metric="epoch")
            # A resumed run drops the steps that it already has.
            for step, row in enumerate(content.history):
                run.log(row, step=step, commit=True)
            run.log({key: _panel(wandb, run, key, table) for key, table in content.tables.items()})
            run.summary.update(content.summary)
        return run_id

    def _workspace(self, sweep: Path, group: Group) -> str:
        """Save a view of the sweep, and give its address."""
        with _wandb() as wandb:
            from dementia_lightning.reporting.wandb_workspace import workspace

            entity = self.entity or wandb.Api().default_entity
            comparable = group.first.info.comparable
            view = workspace(entity, self.project, _group_name(sweep), comparable, group.keys)
            return str(view.save().url)  # type: ignore[no-untyped-call]


@contextmanager
def _wandb() -> Iterator[Any]:
    """The `wandb` module, which is slow to import, with its own reporting turned off."""
    os.environ["WANDB_ERROR_REPORTING"] = "false"
    import wandb

    try:
        yield wandb
    except wandb.Error as error:
        raise UserError(
            f"W&B failed: {error}\nThe results are saved. Mend that (`wandb login`, "
            "logger.project, logger.entity) and repeat the command, or use logger=none."
        ) from error


def _group_name(sweep: Path) -> str:
    """A random name that stays with the sweep, since its folder's name may identify someone."""
    path = sweep / "wandb" / "group"
    if not path.is_file():
        write_text(path, f"sweep-{uuid.uuid4().hex[:8]}")
    return path.read_text()


def _panel(wandb: Any, run: Any, key: str, rows: Any) -> Any:
    """A table, or the stock chart of that name."""
    table = wandb.Table(
        columns=list(rows), data=rows.to_numpy(object).tolist(), allow_mixed_types=True
    )
    # Bound now, it is a plain file of the run. Otherwise it also becomes an artifact, whose record
    # holds an absolute path.
    table.bind_to_run(run, key, "final")
    chart = CHARTS.get(key)
    return wandb.plot_table(chart.spec, table, chart.fields, chart.strings) if chart else table
