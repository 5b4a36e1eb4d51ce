_target_: torch.optim.SGD
_partial_: true
lr: 0.003
weight_decay: 0.0
momentum: 0.9
fused: true
