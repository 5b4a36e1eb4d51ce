# Train and compare configurations by cross-validation. It prepares whatever is missing, and
# running it again finishes an interrupted sweep.
#
#   dementia-lightning train -m data.manifest=cohort/manifest.csv output=runs/first \
#       model.backbone=resnet18,resnet34 optimizer=adam,ranger
defaults:
  - cached
  - _self_
  - data: mmse
  - model: mcnn
  - optimizer: adam
  - protocol: cv
  - logger: wandb
  - callbacks: none
  - scheduler: none
  - augment: none
  - launcher: null  # our settings for the chosen hydra/launcher
  - experiment: null
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

output: runs/sweep     # the sweep's folder
seed: 0                # of training; protocol.seed fixes the splits
debug: false           # try every configuration on a few participants, unranked
baselines: true        # add the demographics and metadata models
reuse_trunk: true      # run frozen layers once per sample

data:
  manifest: ???        # CSV or XLSX with participant, label, recording
  root: null           # where recordings' paths start; the manifest's folder by default
  positive_label: MCI  # one label, or [a,list]
  negative_label: null # once given, rows of neither class are left out
  visits: all          # all, first, last
  batch_size: 32
  num_workers: 0
  balance: true        # classes, and people within a class, weigh equally
  columns:             # your own header for any of these
    {participant: null, label: null, recording: null, age: null, sex: null, site: null,
     visit: null, start: null, end: null, subject: null, mirrored: null, fps: null}

trainer:               # any argument of lightning.Trainer
  max_epochs: null     # 5 for mcnn, 40 for the other networks
  accelerator: auto
  precision: null      # bf16-mixed on a GPU that has it, else 32

hydra:
  output_subdir: null
  job:
    name: dementia-lightning
