"""The `train` command as a Python function."""

from functools import partial
from pathlib import Path

import pandas as pd
from omegaconf import OmegaConf

from dementia_lightning.cli.main import execute
from dementia_lightning.errors import UserError
from dementia_lightning.files import fingerprint, write_text
from dementia_lightning.reporting.summary import Results, load


def train(*overrides: str, manifest: pd.DataFrame | str | Path | None = None) -> Results:
    """Run a sweep as `dementia-lightning train -m` does, and return its results.

    Args:
        *overrides: As on the command line, such as `"model=svm,shallow"`.
        manifest: A file, or a DataFrame whose paths start from `data.root` or the working folder.

    Raises:
        UserError: With the message that the command would print.
    """
    if not all(isinstance(word, str) and word not in ("-h", "--help") for word in overrides):
        raise UserError('Give each setting as text, such as "model=svm", and a table as manifest=.')
    words = [] if manifest is None else [f"data.manifest={manifest}"]
    if isinstance(manifest, pd.DataFrame):
        text = manifest.convert_dtypes().to_csv(index=any(manifest.index.names))
        OmegaConf.register_new_resolver("dataframe", partial(_saved, text), replace=True)
        words = ["data.root=.", "data.manifest='${dataframe:${hydra:sweep.dir}}'"]
    return load(execute("train", ["-m", *words, *overrides]))


def _saved(text: str, folder: str) -> str:
    """Keep a manifest with its sweep, where every job can read it."""
    write_text(file := Path(folder, fingerprint(text)[:10], "DataFrame.txt"), text)
    return str(file)
