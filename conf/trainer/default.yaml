# A GPU if there is one. Any other argument of lightning.Trainer works too.
_target_: lightning.Trainer
_partial_: true
max_epochs: null       # 5 for mcnn, 40 for the other networks
accelerator: auto
devices: 1             # a run has one; launchers spread runs over several
precision: null        # bf16-mixed for networks, on a GPU or CPU that has it; else 32
gradient_clip_val: null
