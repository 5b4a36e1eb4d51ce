# Flips, zooms and lighting. The frozen layers then run every epoch.
_target_: dementia_lightning.data.augment.Augment
flip: 0.5
crop: 0.85
colour: {_target_: torchvision.transforms.v2.ColorJitter, brightness: 0.2, contrast: 0.2}
