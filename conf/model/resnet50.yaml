# A frozen ResNet-50 with a linear head (Liang et al.).
_target_: dementia_lightning.models.ResNet50
_partial_: true
view: null             # the data's first image view by default
