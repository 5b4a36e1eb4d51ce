# Calibrated ridge regression on each participant's mean features.
_target_: dementia_lightning.models.Linear
_partial_: true
views: all             # or a list such as [dynamics,demographics]; `each` makes a run for each view
backbone: resnet18     # frozen, for image views; any timm tag
penalty: 1.0
