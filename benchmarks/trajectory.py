"""The trajectory image of a 4-minute clip, against Matplotlib.

Both draw the same wrists to a 224x224 RGB array. Matplotlib's figure is made once and only its
data changes, which is its fastest use; the usual figure for each clip is slower.
"""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from benchmarks import timing
from dementia_lightning.features.signing.images import BODY_AXIS, SIZE, trajectory_image
from dementia_lightning.features.signing.motion import RATE
from dementia_lightning.synthetic.motion import wander

SECONDS = 240


class Plot:
    """Two bare panels of two lines."""

    def __init__(self) -> None:
        figure = Figure(figsize=(1, 1), dpi=SIZE)
        self.canvas = FigureCanvasAgg(figure)
        self.lines = []
        for bottom in (0.5, 0):
            axes = figure.add_axes((0, bottom, 1, 0.5), xlim=(0, SECONDS), ylim=BODY_AXIS[::-1])
            axes.set_axis_off()
            self.lines += [axes.plot([], [], colour, linewidth=72 / SIZE)[0] for colour in "by"]

    def draw(self, times: np.ndarray, wrists: np.ndarray) -> np.ndarray:
        for line, values in zip(self.lines, wrists.reshape(-1, 4).T, strict=True):
            line.set_data(times, values)
        self.canvas.draw()
        return np.asarray(self.canvas.buffer_rgba())[..., :3].transpose(2, 0, 1).copy()


def main() -> None:
    """Time both on a synthetic signer, and check that they ink the same pixels."""
    rng = np.random.default_rng(0)
    times = np.arange(1, SECONDS * RATE) / RATE
    paths = np.column_stack([wander(rng, times, 0.15) for _ in range(4)]).reshape(-1, 2, 2)
    wrists = 0.3 * paths + [[0.4, 0.7], [-0.4, 0.7]]
    wrists[wander(rng, times, 0.2) > 2] = np.nan

    plot = Plot()
    images = trajectory_image(wrists, SECONDS, BODY_AXIS), plot.draw(times, wrists)
    inked = [image.min(0) < 128 for image in images]
    overlap = (inked[0] & inked[1]).sum() / (inked[0] | inked[1]).sum()
    ours = timing.seconds(lambda: trajectory_image(wrists, SECONDS, BODY_AXIS), 100)
    reused = timing.seconds(lambda: plot.draw(times, wrists), 20)
    fresh = timing.seconds(lambda: Plot().draw(times, wrists), 10)
    floor = timing.seconds(lambda: (wrists.copy(), images[0].copy()), 100)
    note = (
        f"A new figure for each clip takes {fresh:.3g} s. Inked pixels overlap by {overlap:.0%}. "
        f"Copying the points and the image takes {floor:.3g} s."
    )
    timing.row("Trajectory image of a 4-minute clip", ours, reused, 10, note)


if __name__ == "__main__":
    main()
