"""Calling the `wandb` library so that it never prompts, waits for ever or describes the machine."""

import math
import os
import shlex
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from dementia_lightning.errors import UserError
from dementia_lightning.reporting.logger_content import CHARTS, Content

_PROGRAM = "dementia-lightning"
_FINGERPRINT = "fingerprint"
_SECONDS_TO_STOP = 30

# By default W&B records the host, user, command line, paths, git remote and terminal.
_PRIVATE: dict[str, Any] = {
    "console": "off",
    "disable_code": True,
    "disable_git": True,
    "disable_job_creation": True,
    "host": "anonymous",
    "program": _PROGRAM,
    "sagemaker_disable": True,
    "silent": True,
    "symlink": False,
    "use_dot_wandb": False,
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
}

# `wandb sync` takes these from its own environment, not from the run that it uploads.
_PRIVATE_ENVIRONMENT = {
    "WANDB_PROGRAM": _PROGRAM,
    "WANDB_USERNAME": "",
    "WANDB_USER_EMAIL": "",
    "WANDB_ERROR_REPORTING": "false",
}

# Set for other work, these would overrule `logger.mode`, merge summaries, or add to what is sent.
_IGNORED = (
    "WANDB_CONFIG_PATHS",
    "WANDB_GIT_COMMIT",
    "WANDB_GIT_REMOTE_URL",
    "WANDB_MODE",
    "WANDB_RESUME",
    "WANDB_SWEEP_ID",
    "WANDB_SWEEP_PARAM_PATH",
)


def sync_command(folder: Path) -> str:
    """The shell command that uploads a `wandb/` folder's offline runs."""
    variables = " ".join(f"{name}={value}" for name, value in _PRIVATE_ENVIRONMENT.items())
    retries = "WANDB__GRAPHQL_RETRY_MAX=3"  # Or a dead server or deleted run stalls it for minutes.
    return f"env {variables} {retries} wandb sync {shlex.quote(str(folder))}/offline-*"


@contextmanager
def session(remedy: str) -> Iterator[Any]:
    """The `wandb` module, which is slow to import, set up for our use.

    Raises:
        UserError: For whatever fails in the block, ending with `remedy`.
    """
    ours = {**_PRIVATE_ENVIRONMENT, "WANDB_SILENT": "true"}
    theirs = {name: os.environ.pop(name) for name in (*ours, *_IGNORED) if name in os.environ}
    os.environ.update(ours)
    try:
        import wandb

        yield wandb
    except Exception as error:  # W&B's errors have no common base.
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise UserError(f"W&B failed: {reason}\n{remedy}") from error
    finally:
        for name in ours:
            del os.environ[name]
        os.environ.update(theirs)


def stop_service() -> None:
    """End W&B's background process, unless the calling program has a run of its own open."""
    if "WANDB_SERVICE" in os.environ:
        import wandb

        if wandb.run is None:
            # After a request has failed, it may never end, and `teardown` has no time limit.
            (timer := threading.Timer(_SECONDS_TO_STOP, _kill_service)).start()
            try:
                with suppress(SystemExit):  # How `teardown` tells that it was killed.
                    wandb.teardown()
            finally:
                timer.cancel()


def _kill_service() -> None:
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if child.name() == "wandb-core":
                child.kill()


def start_run(wandb: Any, content: Content, folder: Path, timeout: float, **where: Any) -> Any:
    """Open a run whose files go in `folder`, a sweep's `wandb/`. `where` goes to `wandb.init`.

    It is never resumed, as that would keep the keys of the server's old summary.
    """
    settings = wandb.Settings(
        **_PRIVATE, init_timeout=timeout, finish_timeout=timeout, finish_timeout_raises=True
    )
    wandb.setup()  # Reads the user's own `wandb/settings` before we leave their folder.
    with chdir(folder):  # W&B would send a config-defaults.yaml in the working folder.
        run = wandb.init(
            **where,
            dir=folder.parent,
            name=content.name,
            job_type=content.job_type,
            tags=content.tags,
            config=content.config,
            reinit="create_new",
            settings=settings,
        )
    run.define_metric("*", step_metric="epoch")
    run.summary.update(_last_values(content.history))  # Also of rows that are not sent again.
    return run


def log_history(run: Any, content: Content, steps_sent: int) -> None:
    """Log the history after the steps that the server has."""
    for step, row in enumerate(content.history[steps_sent:], steps_sent):
        run.log(row, step=step, commit=True)


def finish_run(wandb: Any, run: Any, content: Content, steps_sent: int = 0) -> None:
    """Log the rest of the history, the charts and the summary, and close the run."""
    is_whole = False
    try:
        log_history(run, content, steps_sent)
        _log_results(wandb, run, content, steps_sent)
        is_whole = not content.failed
    finally:
        run.finish(exit_code=0 if is_whole else 1)


def _log_results(wandb: Any, run: Any, content: Content, steps_sent: int) -> None:
    tables = {key: _table(wandb, run, key, rows) for key, rows in content.tables.items()}
    charts = {
        key: wandb.plot_table(chart.spec, tables.pop(key), chart.fields, chart.strings)
        for key, chart in CHARTS.items()
        if key in tables
    }
    if charts:
        run.log(charts, step=max(steps_sent, len(content.history)), commit=True)
    # The leaderboard stays out of the history, where an older one would outlive its summary.
    summary = {**_last_values(content.history), **content.summary, **tables}
    run.summary.update({**summary, _FINGERPRINT: content.fingerprint()})


def _last_values(history: Sequence[dict[str, float]]) -> dict[str, float]:
    return {key: value for row in history for key, value in row.items()}


def _table(wandb: Any, run: Any, key: str, rows: Any) -> Any:
    table = wandb.Table(
        columns=list(rows), data=rows.to_numpy(object).tolist(), allow_mixed_types=True
    )
    # Bound now, it is a plain file of the run. Otherwise it also becomes an artifact, whose record
    # holds an absolute path.
    table.bind_to_run(run, key, "final")
    return table


class Project:
    """A project on W&B's server. Making one checks the login.

    Attributes:
        entity: Its team or user.
        name: The project's name.
        server: The server's address.
    """

    def __init__(self, wandb: Any, entity: str | None, name: str, timeout: float) -> None:
        wandb.Settings(project=name)  # Refuses a name that W&B does not allow.
        if wandb.run is None and not wandb.login(prompt=False, verify=False):
            raise UserError("this machine is not logged in.")
        self._api, self._timeout = wandb.Api(timeout=timeout), timeout
        self.entity: str = entity or self._api.settings["entity"] or self._api.default_entity
        self.name = name
        self.server: str = self._api.settings["base_url"]
        if not self.entity:
            raise UserError("the account has no default team, so logger.entity must name one.")

    def find(self, run_id: str) -> Any:
        """The run as the server has it now, or `None`."""
        from wandb.apis.public.runs import RunNotFoundError
        from wandb.errors import CommError

        self._api.flush()
        try:
            return self._api.run(f"{self.entity}/{self.name}/{run_id}")
        except CommError as error:
            if isinstance(error.exc, RunNotFoundError):
                return None
            raise

    def confirm(self, run_id: str, content: Content) -> None:
        """Wait until the server shows the whole run. A refused upload raises nothing in `wandb`."""
        deadline = time.monotonic() + self._timeout
        while missing := missing_part(self.find(run_id), content):
            if time.monotonic() > deadline:
                raise UserError(f"the {missing} of {content.name} did not reach {self.server}.")
            time.sleep(min(1, self._timeout / 10))


def missing_part(stored: Any, content: Content) -> str | None:
    """What the server's run lacks of `content`, if anything."""
    summary = stored.summary_metrics if stored else {}
    # The history is streamed ahead of the run's end, so a finished run has all of it.
    state = "failed" if content.failed else "finished"
    if summary.get(_FINGERPRINT) != content.fingerprint() or stored.state != state:
        return "results"
    tables = {value["path"] for value in summary.values() if _is_table(value)}
    arrived = {file.name for file in stored.files(sorted(tables)) if file.size}
    return None if tables <= arrived else "tables"


def steps_of(stored: Any) -> int:
    """How many rows of history the server's run has."""
    return int(stored.lastHistoryStep) + 1 if stored else 0


def has_other_curves(stored: Any, history: Sequence[dict[str, float]]) -> bool:
    """Whether the curves of the server's run end elsewhere than these."""
    theirs = stored.summary_metrics
    return not all(
        isinstance(theirs.get(key), float | int) and math.isclose(theirs[key], value, rel_tol=1e-6)
        for key, value in _last_values(history).items()
    )


def _is_table(value: Any) -> bool:
    return isinstance(value, dict) and value.get("_type") == "table-file"
