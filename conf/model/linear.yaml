# Calibrated ridge regression on each participant's mean features.
_target_: dementia_lightning.models.Linear
_partial_: true
views: all             # of the person; or such as [dynamics,demographics]; each is a run for each
backbone: resnet18     # frozen, for image views; any timm tag
penalty: 1.0
