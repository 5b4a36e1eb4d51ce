# A frozen VGG16 with a small head (Liang et al.).
_target_: dementia_lightning.models.VGG16
_partial_: true
view: null             # the data's first image view by default
