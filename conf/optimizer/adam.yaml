_target_: torch.optim.Adam
lr: 0.0003
weight_decay: 0.0
fused: true
