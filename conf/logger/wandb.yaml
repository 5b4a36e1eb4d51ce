_target_: dementia_lightning.reporting.wandb_log.WandbLogger
mode: offline          # offline, online
project: dementia-lightning
entity: null
