"""A strongly regularised linear model over any views, which a few dozen people can support."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from dementia_lightning.errors import UserError, require_number, suggestion
from dementia_lightning.models.closed_form import ClosedForm
from dementia_lightning.models.ridge import calibrated_ridge
from dementia_lightning.models.stream import Stream
from dementia_lightning.models.views import Batch, Batches, Views, views_of_the_person

_LARGEST_Z = 3
_LARGEST_LOG_ODDS = 30
"""A probability as a float can be turned back into this."""


class Linear(ClosedForm):
    """Ridge regression on each participant's mean features, with every view weighing the same.

    A participant's log-odds is the mean of their samples', and is the sum of `contributions`
    and `intercept`.

    Args:
        views: The data's views.
        view_names: Those to read, which is `model.views`. `all` is `views_of_the_person`.
        backbone: The frozen network whose pooled output stands for an image view.
        penalty: Of the ridge, against a total variance of 1 for each view.
    """

    decision = "odds"
    low: Tensor
    high: Tensor
    mean: Tensor
    coefficients: Tensor
    intercept: Tensor

    def __init__(
        self,
        views: Views,
        view_names: str | Sequence[str] | None = "all",
        backbone: str = "resnet18",
        penalty: float = 1.0,
    ) -> None:
        require_number("model.penalty", penalty, 1e-6)
        super().__init__(_chosen(views, view_names))
        self.penalty = penalty
        images = [name for name in self.reads if views[name].is_image]
        self.streams = nn.ModuleList(Stream(name, views[name], backbone) for name in images)
        widths = {stream.view: stream.features for stream in self.all_streams()}
        self.widths = [widths.get(name, views[name][0]) for name in self.reads]
        for name in ("low", "high", "mean", "coefficients"):
            self.register_buffer(name, torch.zeros(sum(self.widths)))
        self.register_buffer("intercept", torch.zeros(()))

    def forward(self, batch: Batch) -> Tensor:
        # Summed row by row: a matrix product may give equal rows unequal last digits.
        total = sum(terms.sum(1) for terms in self.contributions(batch).values()) + self.intercept
        return total.clamp(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)

    def contributions(self, batch: Batch) -> dict[str, Tensor]:
        """For each view, `(B, features)`: what each adds to the log-odds of an average person."""
        terms = self._centred(self._features(batch)) * self.coefficients
        return dict(zip(self.reads, terms.split(self.widths, dim=1), strict=True))

    @torch.no_grad()
    def adapt(self, batches: Batches) -> None:
        rows = [
            (self._features(b), b["index"], b["label"], b["weight"], b["participant"])
            for b in batches()
        ]
        values, index, *rest = (torch.cat(part).cpu() for part in zip(*rows, strict=True))
        order = index.argsort()  # The last digits of a sum depend on the order, and so on the seed.
        values, (labels, weights, people) = values[order], (part[order] for part in rest)
        person = people.unique(return_inverse=True)[1]
        totals = _sums(weights.double(), person)
        shares = weights / totals[person]

        centre, spread = _moments(values.double(), shares)
        self.low, self.high = ((centre + way * _LARGEST_Z * spread).float() for way in (-1, 1))
        values = values.clamp(self.low, self.high).double()
        seen = _sums(values.isfinite() * shares[:, None], person)
        means = _sums(values.nan_to_num() * shares[:, None], person) / seen
        mean, spread = _moments(means, torch.ones_like(totals))

        varies = spread > 1e-5 * mean.abs()
        widths = torch.cat([part.sum().expand(len(part)) for part in varies.split(self.widths)])
        gain = torch.where(varies, 1 / (spread * widths.sqrt()), 0)
        vectors = (means - mean).nan_to_num() * seen * gain
        classes = (_sums(labels.double(), person) > 0).long()
        coefficients, intercept = calibrated_ridge(vectors, classes, totals, self.penalty)
        self.mean, self.intercept = mean.float(), intercept.float()
        self.coefficients = (coefficients * gain).float()
        self.to(self.device)

    def _features(self, batch: Batch) -> Tensor:
        pooled = {stream.view: stream(batch) for stream in self.all_streams()}
        parts = [pooled[name] if name in pooled else batch[name] for name in self.reads]
        joined = torch.cat(parts, dim=1).float()
        return joined.where(joined.isfinite(), torch.nan)

    def _centred(self, values: Tensor) -> Tensor:
        """What was not seen becomes the mean, and a wild value only a large one."""
        return (values.clamp(self.low, self.high) - self.mean).nan_to_num()


def _chosen(views: Views, wanted: str | Sequence[str] | None) -> list[str]:
    names = views_of_the_person(views) if wanted in ("all", None) else wanted
    names = list(dict.fromkeys(names)) if isinstance(names, list | tuple) else [str(names)]
    for name in names:
        if name not in views:
            hint = suggestion(str(name), views)
            raise UserError(f'model.views: this cohort has no view "{name}". {hint}')
    if not names:
        raise UserError(f"model=linear has no view to read. Name any of: {', '.join(views)}.")
    return names


def _sums(rows: Tensor, person: Tensor) -> Tensor:
    return rows.new_zeros(int(person.max()) + 1, *rows.shape[1:]).index_add_(0, person, rows)


def _moments(values: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """Each column's weighted mean and standard deviation over what is seen, or 0 if nothing is."""
    total = weights @ values.isfinite().double()
    mean = (weights @ values.nan_to_num() / total).nan_to_num()
    return mean, (weights @ (values - mean).nan_to_num().square() / total).nan_to_num().sqrt()
