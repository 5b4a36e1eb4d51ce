"""The VGG16 of Liang et al. (section 3.5)."""

from torch import Tensor, nn

from dementia_lightning.models.classifier import Classifier, OptimizerFactory, SchedulerFactory
from dementia_lightning.models.stream import Stream
from dementia_lightning.models.views import Batch, Views, image_view


class VGG16(Classifier):
    """Frozen through fc2, then 128 ReLU units, dropout and a softmax over two classes."""

    def __init__(
        self,
        views: Views,
        view: str | None = None,
        optimizer: OptimizerFactory | None = None,
        scheduler: SchedulerFactory | None = None,
    ) -> None:
        view = image_view(views, view)
        super().__init__([view], optimizer, scheduler)
        self.stream = Stream(view, views[view], "vgg16")
        self.head = nn.Sequential(
            nn.Linear(self.stream.features, 128), nn.ReLU(), nn.Dropout(0.4), nn.Linear(128, 2)
        )

    def forward(self, batch: Batch) -> Tensor:
        logits: Tensor = self.head(self.stream(batch))
        return logits[:, 1] - logits[:, 0]
