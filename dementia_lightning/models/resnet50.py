"""The ResNet-50 of Liang et al. (section 3.5)."""

from torch import Tensor, nn

from dementia_lightning.models.classifier import Classifier, OptimizerFactory, SchedulerFactory
from dementia_lightning.models.stream import Stream
from dementia_lightning.models.views import Batch, Views, image_view


class ResNet50(Classifier):
    """All frozen, with a softmax over two classes on its pooled features."""

    def __init__(
        self,
        views: Views,
        view: str | None = None,
        optimizer: OptimizerFactory | None = None,
        scheduler: SchedulerFactory | None = None,
    ) -> None:
        view = image_view(views, view)
        super().__init__([view], optimizer, scheduler)
        self.stream = Stream(view, views[view], "resnet50")
        self.head = nn.Linear(self.stream.features, 2)

    def forward(self, batch: Batch) -> Tensor:
        logits: Tensor = self.head(self.stream(batch))
        return logits[:, 1] - logits[:, 0]
