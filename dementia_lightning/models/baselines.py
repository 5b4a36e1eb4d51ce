"""Models that never see the person move. A video model has to beat them to mean anything."""

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from dementia_lightning.errors import UserError
from dementia_lightning.models.closed_form import VectorModel
from dementia_lightning.models.linear import Linear
from dementia_lightning.models.views import Batch, Views


class BaselineModel(VectorModel):
    """Logistic regression on one vector view."""

    is_baseline = True
    coefficients: Tensor
    intercept: Tensor

    def __init__(self, views: Views, view: str) -> None:
        super().__init__(views, view)
        self.register_buffer("coefficients", torch.zeros(self.standardise.features))
        self.register_buffer("intercept", torch.zeros(()))

    def solve(self, vectors: Tensor, labels: Tensor, weights: Tensor, people: int) -> None:
        # A person's samples are all equal here, so the weights must add up to the people.
        weights = weights * people / weights.sum()
        fitted = LogisticRegression(max_iter=1000)
        fitted.fit(vectors.double().numpy(), labels.numpy(), weights.numpy())
        self.coefficients = torch.tensor(fitted.coef_[0], dtype=torch.float32)
        self.intercept = torch.tensor(fitted.intercept_[0], dtype=torch.float32)

    def forward(self, batch: Batch) -> Tensor:
        # Summed row by row: a matrix product may give equal rows unequal last digits.
        terms: Tensor = self.standardise(batch) * self.coefficients
        return terms.sum(1) + self.intercept


class Demographics(BaselineModel):
    """Age and sex alone."""

    def __init__(self, views: Views) -> None:
        super().__init__(views, "demographics")


class Covariates(BaselineModel):
    """The columns in `data.covariates` alone."""

    def __init__(self, views: Views) -> None:
        if "covariates" not in views:
            raise UserError("model=covariates needs columns, as in data.covariates=[MMSE].")
        super().__init__(views, "covariates")


class Metadata(BaselineModel):
    """Site, format, picture quality, length, number of recordings and share missing alone."""

    def __init__(self, views: Views) -> None:
        super().__init__(views, "metadata")


class Background(Linear):
    """The room alone. A sweep gives it the view of `features.background.Background`."""

    is_baseline = True

    def __init__(self, views: Views, backbone: str = "resnet18") -> None:
        super().__init__(views, "background", backbone)
