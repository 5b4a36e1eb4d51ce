"""How often `predict` refuses an ordinary new recording as far outside its cohort.

python -m benchmarks.refusals [FOLDER with remap/ and gait/]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from dementia_lightning.cache import Cache
from dementia_lightning.cohort.manifest import read_manifest
from dementia_lightning.errors import UserError
from dementia_lightning.experiment.ranges import Ranges
from dementia_lightning.features.face import FaceSegments
from dementia_lightning.features.preparation import Prepared, attempt_each
from dementia_lightning.features.samples import Extractor
from dementia_lightning.features.signing import SigningClips
from dementia_lightning.features.tables import SAMPLE_KEYS, measures_table, recordings_table
from dementia_lightning.synthetic.cohort import write_cohort

DRAWS = 40
REAL = {
    "remap/manifest.csv": "parkinsons",
    "gait/parkinsons-or-normal.csv": "PD",
    "gait/parkinsons-or-arthritis.csv": "PD",
    "gait/arthritis-severity.csv": "severe",
}


class People:
    """The recordings of a manifest that can be prepared, with their measures."""

    def __init__(self, manifest: Path, positive: str, extractor: Extractor, cache: Cache) -> None:
        recordings = read_manifest(manifest, positive_label=positive).recordings
        made = attempt_each(extractor.samples, recordings, cache, "Preparing")
        good = {r: s for r, s in zip(recordings, made, strict=True) if not isinstance(s, UserError)}
        self.prepared = Prepared(extractor, list(good), list(good.values()))
        self.table = recordings_table(self.prepared)
        self.labels = self.table.groupby("participant")["label"].first()
        measures = measures_table(self.prepared).drop(columns=[*SAMPLE_KEYS, "time"])
        self.measures = measures.set_axis(self.table.index.repeat(self.table["samples"]))
        self.checked = extractor.checked_measures(self.measures.groupby(level=0).mean())

    def ranges(self, cohort: list[str]) -> Ranges:
        rows = self.table[self.table["participant"].isin(cohort)]
        return Ranges.of(self.prepared.extractor, rows, self.measures.loc[rows.index])

    def refused(self, ranges: Ranges, people: list[str]) -> list[bool]:
        ceilings = self.prepared.extractor.ceilings
        return [
            bool(ranges.too_little(self.prepared.samples[row]) or ranges.far_off(values, ceilings))
            for row, values in self.checked.to_dict("index").items()
            if self.table["participant"][row] in people
        ]


def rates(known: People, patients: People | None = None) -> list[str]:
    """The share of the rest, or of `patients`, refused by cohorts of 6, 12 and all but one."""
    rng, labels = np.random.default_rng(0), known.labels
    classes = [labels.index[labels == label] for label in (0, 1)]
    drawn = [
        [[p for c in classes for p in rng.choice(c, half, replace=False)] for _ in range(DRAWS)]
        for half in (3, 6)
    ]
    cells = []
    for cohorts in [*drawn, [list(labels.index.drop(person)) for person in labels.index]]:
        refused = []
        for cohort in cohorts:
            new = (
                patients.labels.index[patients.labels == 1]
                if patients
                else labels.index.drop(cohort)
            )
            refused += (patients or known).refused(known.ranges(cohort), list(new))
        cells.append(f"{np.mean(refused):.2%}")
    return cells


def main() -> None:
    """Print the share of new people's recordings that is refused."""
    with TemporaryDirectory() as folder:
        cache = Cache(Path(folder) / "cache")
        for name, positive in REAL.items() if sys.argv[1:] else ():
            real = People(Path(sys.argv[1], name), positive, SigningClips(time_axis=20.0), cache)
            print(name, *rates(real), sep=" | ")
        kinds: dict[str, tuple[Extractor, int]] = {
            "bsl": (SigningClips(clip_seconds=10, time_axis=10.0), 20),
            "mmse": (FaceSegments(segments=3, image_size=64), 6),
        }
        for kind, (extractor, seconds) in kinds.items():
            usual = None
            for effect in (1, 2, 3):
                place, seed = Path(folder, f"{kind}{effect}"), 100 + effect
                manifest = write_cohort(
                    kind, place, participants=60, seconds=seconds, effect=effect, seed=seed
                )
                people = People(manifest, "MCI", extractor, cache)
                cells = rates(usual, people) if usual else rates(people)
                print(f"{kind}, effect={effect}", *cells, sep=" | ")
                usual = usual or people


if __name__ == "__main__":
    main()
