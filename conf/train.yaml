# Train and compare configurations by cross-validation. It prepares whatever is missing, and
# running it again finishes an interrupted sweep.
#
#   dementia-lightning train -m data.manifest=cohort/manifest.csv output=runs/first \
#       model.backbone=resnet18,resnet34 optimizer=adam,ranger
defaults:
  - quiet
  - cached
  - _self_
  - data/_cohort  # so that a data file of your own needs only its own keys
  - data: mmse
  - model: mcnn
  - optimizer: adam
  - protocol: cv
  - trainer: default
  - logger: wandb
  - callbacks: none
  - scheduler: none
  - augment: none
  - optional launcher: null  # our settings for the chosen hydra/launcher
  - optional sweeper: null   # and for the chosen hydra/sweeper
  - experiment: null
  - override hydra/sweeper: grid

output: runs/sweep     # the sweep's folder
seed: 0                # seeds the training; protocol.seed sets the splits
debug: false           # try every configuration on a few participants, unranked
baselines: true        # add the demographics, covariates, metadata and background models
ensemble: false        # add the mean of the sweep's models as one more run
reuse_trunk: true      # run frozen layers once per sample
epoch_samples: null    # drawn from each recording in an epoch, or all; 4 for mcnn, else all
checkpoints: all       # all, best, none: the runs that keep their models. export retrains the rest
decision:              # an operating point; report and export can set another with no retraining
  sensitivity: null    # the share of cases to find, such as 0.9
  prevalence: null     # the share of cases where it will be used; the cohort's by default

hydra:
  sweep:
    dir: ${launcher_folder:${hydra.runtime.cwd},${oc.select:output}}
    subdir: .
  callbacks:
    started:
      _target_: dementia_lightning.cli.application.Started
