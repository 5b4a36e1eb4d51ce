# Hydra writes no logs or folders of its own: a command's results go to its `output`.
defaults:
  - override /hydra/hydra_logging: none
  - override /hydra/job_logging: none

hydra:
  output_subdir: null
  run:
    dir: .
  job:
    name: dementia-lightning
