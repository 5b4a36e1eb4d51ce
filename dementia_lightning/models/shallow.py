"""The shallow logistic network of Liang et al. (Table 3)."""

from torch import Tensor, nn

from dementia_lightning.models.classifier import (
    Classifier,
    OptimizerFactory,
    SchedulerFactory,
    zeroed_output,
)
from dementia_lightning.models.vector import Standardise, input_view
from dementia_lightning.models.views import Batch, Batches, Views


class Shallow(Classifier):
    """80 hidden units and a sigmoid output, on a vector view or the default image's pixels."""

    def __init__(
        self,
        views: Views,
        input: str = "measures",
        optimizer: OptimizerFactory | None = None,
        scheduler: SchedulerFactory | None = None,
    ) -> None:
        view = input_view(views, input)
        super().__init__([view], optimizer, scheduler)
        self.standardise = Standardise(views, view)
        self.layers = nn.Sequential(
            nn.Linear(self.standardise.features, 80), nn.ReLU(), zeroed_output(80)
        )

    def adapt(self, batches: Batches) -> None:
        self.standardise.fit(batches())

    def forward(self, batch: Batch) -> Tensor:
        logits: Tensor = self.layers(self.standardise(batch))
        return logits[:, 0]
