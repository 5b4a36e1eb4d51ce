import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from dementia_lightning.cohort.splits import CrossValidation
from dementia_lightning.data import MMSEDataModule
from dementia_lightning.data.augment import Augment
from dementia_lightning.data.batches import Rows
from dementia_lightning.data.sampling import EvenBatches, balanced_weights, training_epoch
from dementia_lightning.flow import tvl1
from dementia_lightning.views import View


@given(st.integers(2, 200), st.integers(2, 64))
def test_every_sample_is_in_one_batch_and_no_batch_is_of_one(samples, size):
    batches = list(EvenBatches(torch.arange(samples), size, shuffle=True))
    assert sorted(torch.cat(batches).tolist()) == list(range(samples))
    assert all(2 <= len(batch) <= 1.5 * size for batch in batches)


def test_rows_read_as_one_array_wherever_they_are_kept():
    parts = [
        np.arange(6).reshape(3, 2),
        np.arange(6, 8).reshape(1, 2),
        np.arange(8, 12).reshape(2, 2),
    ]
    index = torch.tensor([5, 0, 3, 2, 4])
    expected = torch.arange(12).view(6, 2)[index]
    assert torch.equal(Rows(parts)[index], expected)
    assert torch.equal(Rows(parts).on(torch.device("cpu"))[index], expected)


def test_classes_then_people_then_recordings_weigh_equally():
    layout = [("a", "a1", 1, 2), ("b", "b1", 0, 7), ("b", "b2", 0, 1), ("c", "c1", 0, 30)]
    rows = pd.DataFrame(
        [(person, recording, label, i) for person, recording, label, n in layout for i in range(n)],
        columns=["participant", "recording", "label", "sample"],
    )
    shares = balanced_weights(rows).groupby(rows["recording"]).sum() / len(rows)
    assert shares.tolist() == pytest.approx([0.5, 0.125, 0.125, 0.25])


def test_augmented_flow_is_the_flow_of_the_augmented_pictures():
    torch.manual_seed(0)
    texture = torch.nn.functional.interpolate(torch.rand(1, 1, 12, 12), size=80, mode="bicubic")
    texture = (texture[0, 0].clamp(0, 1) * 255).byte()
    first, second = texture[8:72, 8:72], texture[7:71, 6:70]  # 2 px right and 1 px down.
    batch = {
        "label": torch.zeros(8),
        "first": first.expand(8, 3, -1, -1),
        "second": second.expand(8, 3, -1, -1),
        "flow_x": torch.full((8, 9, 64, 64), 2.0).half(),
        "flow_y": torch.full((8, 9, 64, 64), 1.0).half(),
    }
    views = dict.fromkeys(["first", "second"], View.rgb(64, 64))
    views |= {f"flow_{axis}": View.flow(9, 64, 64, axis=axis) for axis in "xy"}
    changed = Augment(crop=0.6)(batch, views)
    for i in range(8):
        frames = torch.stack([changed["first"][i, 0], changed["second"][i, 0]]).numpy()
        carried = [changed[view][i].float().mean().item() for view in ("flow_x", "flow_y")]
        assert np.median(tvl1(frames)[0], axis=(0, 1)) == pytest.approx(carried, abs=0.15)
    assert set(changed["flow_x"][:, 0, 0, 0].sign().tolist()) == {-1, 1}


def test_mirroring_follows_the_declared_axis_and_not_the_name():
    views = {"across": View.flow(3, 8, 8, axis="x"), "flow_x": View.flow(3, 8, 8, axis="y")}
    batch = {name: torch.ones(1, 3, 8, 8).half() for name in views} | {"label": torch.zeros(1)}
    changed = Augment(flip=1, crop=1)(batch, views)
    assert [changed[name].mean().item() for name in views] == [-1, 1]


def test_more_positive_segments_are_trained_on_but_never_scored(faces, warm_cache):
    data = MMSEDataModule(faces, segments=1, positive_segments=3, image_size=32, cache=warm_cache)
    data.fold = CrossValidation(folds=2).split(data.samples)[0]
    trained = torch.cat([batch["label"] for batch in data.train_dataloader()])
    tested = torch.cat([batch["label"] for batch in data.test_dataloader()])
    assert trained.bincount().tolist() == [2, 6]
    assert tested.bincount().tolist() == [2, 2]


@given(st.lists(st.integers(1, 30), min_size=2, max_size=6), st.integers(1, 12))
def test_epochs_draw_fresh_samples_and_each_recording_keeps_its_weight(counts, most):
    rows = pd.DataFrame(
        [(f"P{r // 2}", r, r // 2 % 2, n) for r, count in enumerate(counts) for n in range(count)],
        columns=["participant", "recording", "label", "sample"],
    )
    whole = balanced_weights(rows)
    batches, weights = training_epoch(rows, whole, 8, most)
    times = pd.Series(0, rows.index)
    for epoch in range(5):
        getattr(batches, "set_epoch", int)(epoch)
        drawn = rows.loc[torch.cat(list(batches)).numpy()]
        times[drawn.index] += 1
        assert drawn.groupby("recording").size().tolist() == [min(n, most) for n in counts]
        assert times.groupby(rows["recording"]).agg(np.ptp).max() <= 1
        shares = weights[drawn.index].groupby(drawn["recording"]).sum() / len(drawn)
        np.testing.assert_allclose(shares, whole.groupby(rows["recording"]).sum() / len(rows))
