"""The parts of a sweep's plan that are known only once its recordings are prepared."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dementia_lightning.cli.config import Config
from dementia_lightning.cli.describe import cohort_and_protocol, study_of
from dementia_lightning.cli.launching import prepare_in_jobs
from dementia_lightning.experiment.study import unusable_in
from dementia_lightning.features.unusable import Exclusion
from dementia_lightning.files import fingerprint
from dementia_lightning.models.views import views_of_the_person
from hydra_plugins.dementia_lightning_grid import GridSweeper

if TYPE_CHECKING:
    from dementia_lightning.cli.application import Command


def is_each(config: Config) -> bool:
    """Whether it stands for one run on each view."""
    return bool(config["model"].get("views") == "each")


def find_exclusions(configs: Sequence[Config], sweeper: GridSweeper | None) -> list[Exclusion]:
    """The rows that any of the configurations cannot use, which all of them then leave out."""
    ways = {}
    for config in configs:
        node = {key: value for key, value in config["data"].items() if key != "batch_size"}
        ways[fingerprint([node, config["protocol"], config["debug"]])] = config
    parts = [(*cohort_and_protocol(config), config["debug"]) for config in ways.values()]
    for data, _, debug in parts:
        if sweeper and not debug:
            prepare_in_jobs(sweeper, data.recordings, data.extractor, data.cache)
    found: list[Exclusion] = []
    # Leaving one out may change what the rest share, such as the length of a clip.
    while more := next(filter(None, (unusable_in(*part, found) for part in parts)), None):
        found += more
    return found


def points_for_each_view(
    configs: Sequence[Config], sweeper: GridSweeper, command: "Command"
) -> list[list[str]]:
    """The sweep's points, with one for each view in place of any with `model.views=each`."""
    points = []
    for config, point in zip(configs, sweeper.points, strict=True):
        if not is_each(config):
            points.append(point)
            continue
        data = study_of(config, command).data
        prepare_in_jobs(sweeper, data.recordings, data.extractor, data.cache)
        views = views_of_the_person(data.views)
        points += [[*point, f"++model.views='{v}'"] for v in (views if views[1:] else ["all"])]
    return points
