_target_: dementia_lightning.reporting.wandb_log.WandbLogger
mode: offline          # offline, online
project: dementia-lightning
entity: null
timeout: 30            # seconds to wait for W&B at each step
