"""A made-up cohort: its manifest, and a recording for each participant."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dementia_lightning.errors import UserError, require_choice, require_number
from dementia_lightning.files import read_csv, write_csv
from dementia_lightning.parallel import cores, thread_map
from dementia_lightning.progress import progress
from dementia_lightning.synthetic.faces import write_face_video, write_interview
from dementia_lightning.synthetic.scene import Scene
from dementia_lightning.synthetic.signers import write_signer_csv

POSITIVE, NEGATIVE = "MCI", "normal"
_KINDS = {
    "mmse": (write_face_video, "mp4", 10),
    "bsl": (write_signer_csv, "csv", 25),
    "speech": (write_interview, "mp4", 15),
}
"""Each kind's writer, file suffix and usual frame rate."""
_OUR_RECORDING = r"recordings/synthetic-\d+\.(?:mp4|csv)"


def write_cohort(
    kind: str,
    output: Path,
    *,
    participants: int = 20,
    seconds: float = 30,
    effect: float = 1.0,
    tremor: float = 0.0,
    seed: int = 0,
    positives: int | None = None,
    confound: str | None = None,
    width: int = 320,
    height: int = 240,
    fps: int | None = None,
    prefix: str = "S",
) -> Path:
    """Write a synthetic cohort, replacing an earlier one in the same folder.

    Args:
        kind: `mmse` for face videos, `speech` for those with sound and a transcript, or `bsl` for
            signers' keypoints.
        output: The folder.
        participants: How many people, each with one recording.
        seconds: The length of a recording.
        effect: How much less the positive class moves and says. At 0 the label changes nothing.
        tremor: How far the positive class's head or wrists shake, in percent of a face's or
            the shoulders' width.
        seed: Decides everything that is random.
        positives: How many people are labelled MCI; half by default, rounded down.
        confound: `age` or `resolution`, to make that tell the labels apart.
        width: Of the picture, in pixels.
        height: Likewise.
        fps: Frames a second; by default 10 for `mmse`, 15 for `speech` and 25 for `bsl`.
        prefix: What ids start with. A cohort for external validation needs its own.

    Returns:
        The manifest's path.
    """
    require_choice("data", kind, _KINDS)
    write, suffix, usual_fps = _KINDS[kind]
    require_number("participants", participants, 2, 9999, whole=True)
    positives = participants // 2 if positives is None else positives
    fps = usual_fps if fps is None else fps
    require_number("positives", positives, 1, participants - 1, whole=True)
    require_number("seconds", seconds, 6 if kind == "speech" else 1, 7200)
    require_number("effect", effect, 0, 10)
    require_number("tremor", tremor, 0, 20)
    require_number("seed", seed, 0, whole=True)
    require_number("fps", fps, 5, 120, whole=True)
    _check_picture(kind, width, height, confound)

    rng = np.random.default_rng(seed)
    is_positive = rng.permutation(participants) < positives
    table = _people(rng, is_positive, prefix, suffix, confound)
    if kind == "speech":
        table.insert(3, "transcript", table["recording"].str.replace(".mp4", ".vtt"))
    scenes = []
    for positive, person in zip(is_positive, rng.integers(2**63, size=participants), strict=True):
        scale = 1.5 if positive and confound == "resolution" else 1
        wide, tall = (2 * round(scale * side / 2) for side in (width, height))
        scenes.append(
            Scene(
                int(person), effect if positive else 0, seconds, fps, wide, tall, tremor * positive
            )
        )

    manifest = Path(output) / "manifest.csv"
    paths = [manifest.parent / name for name in table["recording"]]
    try:
        # In this order an interrupted run leaves files missing, never under the wrong label.
        _clear(manifest, _files(manifest, table))
        write_csv(manifest, table)
        jobs = thread_map(lambda n: write(paths[n], scenes[n]), range(participants), cores())
        list(progress(jobs, "Making recordings", total=participants, unit="recording"))
    except OSError as error:
        raise UserError(f"Cannot write to {output}: {error}. Choose another output.") from error
    return manifest


def _check_picture(kind: str, width: int, height: int, confound: str | None) -> None:
    for key, side in (("width", width), ("height", height)):
        require_number(key, side, 96, 4096, whole=True)
        if side % 2:
            raise UserError(f'{key} cannot be "{side}". Give an even number, as H.264 needs.')
    if max(width, height) > 2 * min(width, height):
        raise UserError(
            f"A picture of {width}x{height} leaves the person too small to find. "
            "Give a width and height within twice each other."
        )
    if confound is not None:
        require_choice("confound", confound, ("age", "resolution"))
    if (kind, confound) == ("bsl", "resolution"):
        raise UserError(
            "A keypoint CSV does not record the picture's size, so it cannot be the confound. "
            "Use confound=age, or data=mmse."
        )


def _people(
    rng: np.random.Generator,
    is_positive: NDArray[np.bool_],
    prefix: str,
    suffix: str,
    confound: str | None,
) -> pd.DataFrame:
    count = len(is_positive)
    numbers = [f"{number:0{max(3, len(str(count)))}}" for number in range(1, count + 1)]
    share = rng.uniform(size=count)
    age = 60 + 11 * share + 16 * is_positive if confound == "age" else 60 + 27 * share
    return pd.DataFrame(
        {
            "participant": [f"{prefix}{number}" for number in numbers],
            "label": np.where(is_positive, POSITIVE, NEGATIVE),
            "recording": [f"recordings/synthetic-{number}.{suffix}" for number in numbers],
            "age": age.astype(int),
            "sex": rng.choice(["female", "male"], count),
            "site": rng.choice(["north", "south"], count),
            "synthetic": "yes",
        }
    )


def _clear(manifest: Path, wanted: set[Path]) -> None:
    """Remove an earlier synthetic cohort's recordings, unless anything else is in the way."""
    ours = _made_here(manifest) if manifest.exists() else set()
    for path in sorted(wanted):
        if path.exists() and path not in ours:
            raise _in_the_way(path)
    for path in ours:
        path.unlink(missing_ok=True)


def _made_here(manifest: Path) -> set[Path]:
    """The recordings of a manifest, every row of which must be one that `write_cohort` wrote."""
    try:
        rows = read_csv(manifest, ("recording", "synthetic"))
        ours = rows["synthetic"].eq("yes") & rows["recording"].str.fullmatch(_OUR_RECORDING)
    except (ValueError, KeyError):
        raise _in_the_way(manifest) from None
    if not ours.all():
        raise _in_the_way(manifest)
    return _files(manifest, rows)


def _files(manifest: Path, rows: pd.DataFrame) -> set[Path]:
    """Each recording, and the transcript beside it if the row names that."""
    beside = rows["recording"].str.replace(".mp4", ".vtt")
    names = [*rows["recording"], *beside[beside == rows.get("transcript", "")]]
    return {manifest.parent / name for name in names}


def _in_the_way(path: Path) -> UserError:
    return UserError(
        f"{path} is not part of a synthetic cohort, so it was left alone. Choose another output."
    )
