# A baseline for video: the room with the people blanked, through the linear model.
_target_: dementia_lightning.models.Background
_partial_: true
backbone: resnet18     # frozen; any timm tag
