"""The support vector machine of Liang et al. (Table 3)."""

import torch
from sklearn.svm import SVC
from torch import Tensor

from dementia_lightning.errors import UserError, require_number
from dementia_lightning.models.closed_form import VectorModel
from dementia_lightning.models.vector import input_view
from dementia_lightning.models.views import Batch, Views

MOST_SAMPLES = 20_000


class SVM(VectorModel):
    """scikit-learn's SVC with an RBF kernel. The margin stands for the log-odds.

    So a score is over 0.5 exactly when `SVC.predict` is positive, but it is not calibrated.
    """

    support: Tensor
    coefficients: Tensor
    intercept: Tensor
    gamma: Tensor

    def __init__(self, views: Views, input: str = "measures", cost: float = 1.0) -> None:
        require_number("model.cost", cost, 1e-6)
        super().__init__(views, input_view(views, input))
        self.cost = cost
        self.register_buffer("support", torch.zeros(0, self.standardise.features))
        self.register_buffer("coefficients", torch.zeros(0))
        self.register_buffer("intercept", torch.zeros(()))
        self.register_buffer("gamma", torch.ones(()))

    def solve(self, vectors: Tensor, labels: Tensor, weights: Tensor, people: int) -> None:
        if len(vectors) > MOST_SAMPLES:
            raise UserError(
                f"model=svm takes at most {MOST_SAMPLES:,} training samples, and a fold has "
                f"{len(vectors):,}. Take fewer samples of each recording, or use model=shallow."
            )
        self.gamma = 1 / vectors.var(0, correction=0).sum().clamp(min=1e-12)
        # One matrix product makes the kernel many times as fast as libsvm would.
        machine = SVC(C=self.cost, kernel="precomputed")
        machine.fit(self._kernel(vectors, vectors).numpy(), labels.numpy(), weights.numpy())
        self.support = vectors[machine.support_]
        self.coefficients = torch.tensor(machine.dual_coef_[0], dtype=torch.float32)
        self.intercept = torch.tensor(machine.intercept_[0], dtype=torch.float32)

    def forward(self, batch: Batch) -> Tensor:
        similarity = self._kernel(self.standardise(batch), self.support)
        return similarity @ self.coefficients + self.intercept

    def _kernel(self, these: Tensor, those: Tensor) -> Tensor:
        return torch.cdist(these, those).square_().mul_(-self.gamma).exp_()
