import numpy as np
import pytest
import torch
from scipy.special import expit

from dementia_lightning.experiment.attribution import attribute, on_score_scale
from dementia_lightning.experiment.heat_maps import grad_cam, heat_maps
from dementia_lightning.models import MCNN, SVM, Shallow
from dementia_lightning.reporting.pictures import heated
from dementia_lightning.views import View

VIEWS = {"measures": View.vector(["noise", "telling", "more noise", "constant"])}


def fitted(kind, rows, labels, view="measures", views=VIEWS, **arguments):
    count = len(labels)
    batch = {view: rows, "label": labels, "weight": torch.ones(count)}
    batch |= dict.fromkeys(["index", "participant"], torch.arange(count))
    model = kind(views, **arguments)
    model.adapt(lambda: [batch])
    if kind is Shallow:
        optimizer = torch.optim.Adam(model.parameters(), 0.01)
        for _ in range(40):
            optimizer.zero_grad()
            torch.binary_cross_entropy_with_logits(model(batch), labels.float()).mean().backward()
            optimizer.step()
    return model.eval()


def cohort():
    torch.manual_seed(0)
    labels, rows = torch.arange(80) % 2, torch.randn(80, 4)
    rows[:, 1], rows[:, 3] = 10 + rows[:, 1] + 4 * labels, 7
    return rows, labels


@pytest.mark.parametrize("kind", [SVM, Shallow])
def test_the_feature_that_tells_the_classes_apart_gets_the_credit(kind):
    model = fitted(kind, *cohort())
    batch = {"measures": torch.tensor([[1, 14.5, torch.nan, 9], [1, 9.5, -1, 7]])}
    found = attribute(model, batch)
    terms = found.terms["measures"]
    assert (found.start + terms.sum(1)).tolist() == pytest.approx(model(batch).tolist(), abs=1e-4)
    assert terms[0, 1] > 3 * terms[:, [0, 2]].abs().max() < -terms[1, 1]
    assert terms[0, 2:].tolist() == [0, 0]
    assert found.averages["measures"][1] == pytest.approx(12, abs=0.3)


def test_a_model_without_gradients_has_one_term():
    class Forest(SVM):
        def forward(self, batch):
            return torch.tensor(self.standardise(batch).numpy()[:, 1].round())

    model, batch = fitted(Forest, *cohort()), {"measures": torch.tensor([[0, 14.5, 0, 7]])}
    found = attribute(model, batch)
    assert (found.start.tolist(), found.terms["measures"].tolist()) == ([0], [[1]])


def test_terms_on_the_scale_of_the_score_keep_their_signs_and_their_sum():
    log_odds = np.array([[0.3, 4, -1, 0], [-1, 2, -2, 0]])
    scaled = on_score_scale(log_odds)
    np.testing.assert_allclose(scaled.sum(1), expit(log_odds.sum(1)))
    np.testing.assert_allclose(scaled[:, 0], expit(log_odds[:, 0]))
    assert np.sign(scaled[:, 1:]).tolist() == [[1, -1, 0]] * 2


def marked_network(height, width, patch, views=("rgb",)):
    """A network that tells an image with noise in its top right corner from a blank one."""
    model = MCNN({view: [3, height, width] for view in views}, "resnet18.a1_in1k").eval()
    blank = torch.full((1, 3, height, width), 128, dtype=torch.uint8)
    marked = blank.clone()
    noise = torch.randint(256, (3, patch, patch), generator=torch.manual_seed(0))
    marked[..., :patch, -patch:] = noise
    with torch.no_grad():
        features = [model.streams[0]({"rgb": image}) for image in (marked, blank)]
        model.classify.weight[:, :512] = features[0] - features[1]
    return model, dict.fromkeys(views, marked)


def test_a_stream_that_the_network_ignores_moves_nothing():
    model, batch = marked_network(32, 32, 16, ("rgb", "ignored"))
    found = attribute(model, batch)
    assert found.terms["ignored"].abs().sum() == 0
    assert found.terms["rgb"].sum().item() == pytest.approx(model(batch).item(), rel=1e-4)


@pytest.mark.parametrize(
    ("height", "width", "cells", "margin"),
    [(64, 64, (8, 8), 2), (128, 128, (8, 8), 3), (192, 128, (12, 8), 3), (224, 224, (7, 7), 3)],
)
def test_grad_cam_points_at_what_the_model_uses(height, width, cells, margin):
    heat = grad_cam(*marked_network(height, width, width // 4))["rgb"]
    assert heat.shape == cells
    assert heat[:3, -3:].max() == heat.max() > margin * abs(heat[4:, :4]).max()
    picture = heated(np.full((224, 224, 3), 128, np.uint8), heat).astype(int)
    assert 0.01 < (np.ptp(picture, axis=2) > 30).mean() < 0.25


def test_a_model_of_pixels_points_at_them_too():
    labels = torch.arange(20) % 2
    images = torch.randint(20, (20, 3, 16, 16), generator=torch.manual_seed(0), dtype=torch.uint8)
    images[labels == 1, :, :4, 12:] = 255
    model = fitted(SVM, images, labels, "plot", {"plot": View.rgb(16, 16)}, input="pixels")
    heat = heat_maps(model, {"plot": images[1:2]})["plot"]
    assert heat[:4, 12:].min() > 10 * abs(heat[4:]).max()
