"""Writing the leaderboard, comparison and report of one sweep or several."""

from collections.abc import Sequence
from pathlib import Path

from dementia_lightning.errors import refuse
from dementia_lightning.evaluation.thresholds import Target
from dementia_lightning.files import fingerprint, write_csv, write_json, write_text
from dementia_lightning.reporting.leaderboard import leaderboard
from dementia_lightning.reporting.page import is_our_page, starts_like
from dementia_lightning.reporting.participants import write_participants
from dementia_lightning.reporting.report import TITLE, report_page
from dementia_lightning.reporting.summary import Folders, Results, find_sweeps, folders_of
from dementia_lightning.reporting.wording import listed, paragraph
from dementia_lightning.runs.sweep import Sweep

_LONGEST_NAME = 80


def report(output: Folders, target: Target | None = None) -> str:
    """Report on a sweep, a folder of sweeps or a list of either, and return the terminal's text.

    The files go into the folder that was named. A list gets a new folder beside its first member.
    """
    folders = folders_of(output)
    name = "+".join(folder.resolve().name for folder in folders)
    name = name if len(name.encode()) <= _LONGEST_NAME else fingerprint(name)[:10]
    beside = folders[0].resolve().parent / f"report-{name}"
    return _write(find_sweeps(folders), folders[0] if len(folders) == 1 else beside, target)


def report_sweep(sweep: Sweep) -> str:
    """Write `leaderboard.csv`, `comparison.json` and `report.html`.

    Returns:
        The latest command's leaderboard and finding, for the terminal.
    """
    return _write([sweep], sweep.path)


def check_report_files(folder: str | Path) -> None:
    """Refuse a folder in which a report would overwrite a file that is not an earlier report's."""
    page, board, verdicts = (
        Path(folder) / name for name in ("report.html", "leaderboard.csv", "comparison.json")
    )
    is_ours = {
        page: is_our_page(page, TITLE),
        board: starts_like(board, r"run,status,model,.*,auroc_seed_sd,group,rank,"),
        verdicts: starts_like(verdicts, r'\{\s*"finding":'),
    }
    refuse(
        [
            f"{file} would be overwritten, and it is not from an earlier report. Move it, or "
            "choose another output."
            for file, ours in is_ours.items()
            if file.exists() and not ours
        ]
    )


def _write(sweeps: Sequence[Sweep], folder: Path, target: Target | None = None) -> str:
    results = Results(sweeps, target)
    check_report_files(folder)
    page = report_page(results.groups)
    write_csv(folder / "leaderboard.csv", leaderboard(results.groups), public=True)
    write_json(folder / "comparison.json", results.comparison, public=True)
    write_text(folder / "report.html", page, public=True)
    for configuration in (c for group in results.groups for c in group.rows if not c.superseded):
        write_participants(configuration)
    beside = "Beside it are leaderboard.csv, comparison.json and a folder per run."
    if folder != sweeps[0].path:
        names = listed([sweep.path.resolve().name for sweep in sweeps])
        beside = f"Beside it are leaderboard.csv and comparison.json. They cover {names}."
    return f"{results}\n\nReport: {folder / 'report.html'}\n{paragraph(beside)}"
