# One CNN per view, fused (Lee et al.).
_target_: dementia_lightning.models.MCNN
_partial_: true
backbone: resnet18     # resnet18, resnet34, resnet50, or any timm tag
activation: relu       # relu, swish, mish
activation_scope: tail # tail, all
streams: null          # such as [flow_x,flow_y]; every image view by default
finetune: last_block   # last_block, head, all
flow_channels: motion  # what frozen layers see of flow: motion, or only its sum
