"""A W&B workspace for comparing a sweep's ablations."""

from collections.abc import Sequence
from typing import Any

import wandb_workspaces.reports.v2.interface as panels
import wandb_workspaces.workspaces as ws
from wandb_workspaces.workspaces.errors import SpecVersionError, UnsupportedViewError

from dementia_lightning.reporting.logger_content import CHARTS, key

_SCORE = "participant_auroc"
_CURVES = ("train_loss", "val_loss", "val_auroc")


def workspace(
    entity: str, project: str, sweep: str, comparable: str, swept: Sequence[str]
) -> ws.Workspace:
    """A view of the sweep's summary and of one comparable group's runs, by each swept key."""
    settings = [panels.Config(key(name)) for name in swept]
    axes: list[panels.Config | panels.SummaryMetric] = [*settings, panels.SummaryMetric(_SCORE)]
    sections: dict[str, list[Any]] = {
        "Leaderboard": [panels.WeavePanelSummaryTable(table_name="leaderboard")],
        "Ablations": [
            panels.ParallelCoordinatesPlot(
                columns=[panels.ParallelCoordinatesPlotColumn(axis) for axis in axes]
            ),
            *(
                panels.BarPlot(title=f"AUROC by {name}", metrics=[_SCORE], groupby=setting)
                for name, setting in zip(swept, settings, strict=True)
            ),
        ],
        "Runs": [
            *(panels.LinePlot(x="epoch", y=[name]) for name in _CURVES),
            *(
                panels.CustomChart(
                    query={"summaryTable": {"tableKey": f"{name}_table"}},
                    chart_name=chart.spec,
                    chart_fields=chart.fields,
                    chart_strings=chart.strings,
                )
                for name, chart in CHARTS.items()
            ),
        ],
    }
    return ws.Workspace(
        entity=entity,
        project=project,
        name=f"{sweep} ablations",
        sections=[ws.Section(name=n, panels=shown, is_open=True) for n, shown in sections.items()],
        runset_settings=ws.RunsetSettings(
            filters=ws.And(ws.Metric("Group") == sweep, ws.Config("comparable") == comparable),
            order=[ws.Ordering(ws.Summary(_SCORE), ascending=False)],
        ),
    )


def save(view: ws.Workspace, earlier: str, changed: bool) -> str:
    """Save a view in place of the sweep's earlier one, and give its address.

    Args:
        view: What to show.
        earlier: The earlier one's address, or an empty string.
        changed: Whether `view` differs from what was saved there. If not, the earlier one is left
            as its users arranged it.
    """
    try:
        saved = ws.Workspace.from_url(earlier) if earlier else None
    except (ValueError, SpecVersionError, UnsupportedViewError) as error:
        # It was deleted, or edited in the browser into something that the library cannot read.
        if not changed and "not found" not in str(error):
            return earlier
        saved = None
    if saved and (saved.entity, saved.project) == (view.entity, view.project):
        if not changed:
            return earlier
        saved.sections, saved.runset_settings = view.sections, view.runset_settings
        view = saved
    return str(view.save().url)  # type: ignore[no-untyped-call]
