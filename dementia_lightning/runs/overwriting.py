"""Keeping a command's tables off files that are not its own."""

from collections.abc import Mapping
from pathlib import Path

from dementia_lightning.errors import UserError
from dementia_lightning.runs.folder import Run


def check_output(folder: Path, headers: Mapping[str, str], source: Path) -> None:
    """Refuse to write tables over a run's, over the input, or over a file that we did not write.

    Args:
        folder: Where the tables are to go.
        headers: How each one's first line starts, by file name.
        source: What they are made from.
    """
    if Run(folder).exists():
        raise UserError(
            f"{folder} is a run or bundle, with files of its own. Choose another output."
        )
    for name, header in headers.items():
        if (file := folder / name).is_file():
            with file.open("rb") as table:
                is_ours = table.readline().startswith(header.encode())
            if not is_ours or file.resolve() == source.resolve():
                raise UserError(f"{file} would be overwritten. Choose another output.")
