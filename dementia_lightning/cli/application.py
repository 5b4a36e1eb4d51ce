"""Running a command as a Hydra application."""

import re
import sys
import uuid
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from io import StringIO
from itertools import filterfalse
from pathlib import Path
from typing import Any, ClassVar

import hydra
from hydra.errors import HydraException, MissingConfigException
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError, safe_load

from dementia_lightning.cache import Cache
from dementia_lightning.cli import arguments
from dementia_lightning.cli.config import plain, refuse_unknown
from dementia_lightning.cli.usage import CONF, SWEEPS, defaults_of, options_of
from dementia_lightning.code import forget_imports
from dementia_lightning.environment import environment
from dementia_lightning.errors import UserError, refuse, returning_errors, suggestion
from dementia_lightning.features.unusable import Exclusion
from dementia_lightning.machine import Machine, end_joblib_workers
from hydra_plugins.dementia_lightning_grid import GridSweeper

_OF_THE_WHOLE_SWEEP = ("decision.", "checkpoints")


@contextmanager
def _help_unchecked() -> Iterator[None]:
    """Python 3.14 checks that each option's help is text, and one of Hydra 1.3's is not."""
    parser: Any = ArgumentParser
    check, parser._check_help = parser._check_help, lambda *_: None
    try:
        yield
    finally:
        parser._check_help = check


class Started(Callback):
    """Keeps a sweep's config for the report, which follows any sweeper and any failure."""

    config: ClassVar[DictConfig | None] = None

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        Started.config = config


class Command:
    """A command line. It is also Hydra's task function, so launchers send it to each job.

    A command's module has `main(config)`, or `sweep(sweeper)` if it takes a grid. `train`
    also has `task(command, config)` for one job, and `finish(command, config)`.
    """

    def __init__(self, name: str, words: Sequence[str]) -> None:
        self.name, self.id = name, uuid.uuid4().hex
        self._error: Exception | None = None
        self.exclusions: Sequence[Exclusion] = ()
        self.machine = Machine.here() if name in SWEEPS else Machine(1, ())
        typed, options = arguments.split(words)
        self.multirun = bool({"-m", "--multirun"} & set(options))
        self.options = [option for option in options if option not in ("-m", "--multirun")]
        own = self._own_folder()
        # The user's files win, unless that would replace the command's own file.
        is_an_app = any((own / f"{file}.yaml").is_file() for file in (name, "cached", "quiet"))
        self.folders = [CONF, own][:: 1 if is_an_app else -1] if own.is_dir() else [CONF]
        self.homes = [Path.cwd(), *([own.parent, own] if own.is_dir() and own != CONF else [])]
        self.overrides = [self.for_hydra(word) for word in typed]
        self.swept = swept = [arguments.key_of(w) for w in self.overrides if arguments.is_sweep(w)]
        if name in SWEEPS and not self.options:
            swept = [key for key in swept if key.startswith(_OF_THE_WHOLE_SWEEP)]
        refuse([f"{' '.join([name, *self.options])} takes one value of {k}." for k in swept])

    @property
    def typed_keys(self) -> list[str]:
        """The keys that the command line sets, apart from Hydra's own."""
        skipped = ("~", "hydra.", "hydra/", "data.columns.")
        return [
            arguments.key_of(w) for w in self.overrides if not w.lstrip("+").startswith(skipped)
        ]

    def for_hydra(self, word: str) -> str:
        """An override as Hydra needs it."""
        folders = self.folders if self.name in SWEEPS else []
        groups = {path.name for f in folders for path in f.iterdir() if path.is_dir()} - {"hydra"}
        return arguments.for_hydra(word, groups, lists=["output"] * (self.name == "report"))

    def require_multirun(self, overrides: Sequence[str]) -> None:
        """Refuse commas without `-m`, as they may be meant as a list."""
        swept = [] if self.multirun else filter(arguments.is_sweep, overrides)
        refuse(
            [f"{w.lstrip('+')}: add -m to sweep these, or write [a,b] for a list." for w in swept]
        )

    def run(self) -> Any:
        """Let Hydra do the rest, and return what the command's `finish` does."""
        forget_imports(self.homes)
        self._extend_path()
        OmegaConf.register_new_resolver("machine", lambda n: getattr(self.machine, n), replace=True)
        OmegaConf.register_new_resolver("launcher_folder", _launcher_folder, replace=True)
        Started.config, stopped = None, None
        # Even one run is a sweep, with its baselines and its report.
        mode = ["hydra.mode=MULTIRUN"] if self.name in SWEEPS else []
        try:
            self._hydra(*self.overrides, *self._presets(), *mode, *self.options)
        except UserError as error:
            stopped = error
        finally:
            end_joblib_workers()
        finish = getattr(self._module, "finish", None) if Started.config else None
        result = finish and finish(self, Started.config)
        if stopped:
            raise stopped
        return result

    def __call__(self, config: DictConfig) -> Any:
        if self.name not in SWEEPS:
            self._error = returning_errors(lambda c: self._module.main(plain(c, self.name)), config)
            return None
        if self.name != "train":
            raise UserError(f"{self.name} has no score to search by. Set hydra/sweeper=grid.")
        self._extend_path()
        return self._module.task(self, config)

    def sweep(self, sweeper: GridSweeper) -> None:
        """Run the whole grid, each of whose `points` is a list of overrides."""
        Started.config = sweeper.compose(sweeper.points[0])  # A swept experiment names the output.
        _ = Started.config.output
        OmegaConf.copy_cache(Started.config, sweeper.master)  # One `${now:...}` for every job.
        self._module.sweep(sweeper)

    @property
    def _module(self) -> Any:
        return import_module(f"dementia_lightning.cli.commands.{self.name}")

    def _hydra(self, *words: str) -> None:
        more = ["--config-dir", str(self.folders[1])] if self.folders[1:] else []
        typed, sys.argv = sys.argv, ["dementia-lightning", *words, *more]
        try:
            with environment(HYDRA_FULL_ERROR="1"), _help_unchecked(), self._explaining():
                hydra.main(str(self.folders[0]), self.name, "1.3")(self)()
                if self._error:
                    raise self._error
        finally:
            sys.argv = typed

    def _presets(self) -> list[str]:
        """Our settings for the chosen plugins. A defaults list cannot see those choices."""
        words = [w for w in self.overrides if w.lstrip("+").startswith(("hydra/", "experiment="))]
        if not words or self.name not in SWEEPS:
            return []
        with redirect_stdout(StringIO()) as shown:
            self._hydra(*filterfalse(arguments.is_sweep, words), "-c", "all", "-p", "hydra.runtime")
        choices = safe_load(shown.getvalue())["choices"]
        return [f"{kind}={choices[f'hydra/{kind}']}" for kind in ("launcher", "sweeper")]

    def _extend_path(self) -> None:
        sys.path.extend(str(home) for home in self.homes if str(home) not in sys.path)

    def _own_folder(self) -> Path:
        at = next((n for n, word in enumerate(self.options) if word in ("-cd", "--config-dir")), -1)
        if at < 0:
            return Path("conf").resolve()
        folder = Path("".join(self.options[at + 1 : at + 2])).expanduser().resolve()
        del self.options[at : at + 2]
        if not folder.is_dir():
            raise UserError(f"--config-dir: there is no folder {folder}.")
        return folder

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Hydra's errors as one line, with the nearest match for a typo."""
        try:
            yield
        except MissingConfigException as error:
            group, _, name = str(error.missing_cfg_file).rpartition("/")
            hint = suggestion(name, error.options or list(options_of(group, self.folders)))
            if plugin := re.match(r"ray|submitit|optuna|nevergrad|ax$", name):
                hint = f"Install hydra-{plugin[0]}-{group.removeprefix('hydra/')}."
            raise UserError(
                f'There is no {group or "config"} "{name}". {hint * bool(group)}'
            ) from error
        except (HydraException, OmegaConfBaseException, YAMLError) as error:
            text = f"{str(error).partition(chr(10) * 2)[0]} {error.__cause__ or ''}"
            if unknown := re.match(r"Could not override '(.*?)'", text):
                refuse_unknown(self.name, [unknown[1]], defaults_of(self.name))
            text, _, where = text.strip().partition("\n    full_key: ")
            raise UserError(": ".join([*where.split()[:1], text])) from error


def _launcher_folder(start: str, output: str | None) -> str:
    return str(Path(start, str(output or Cache().root), ".launcher"))
