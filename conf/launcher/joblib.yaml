# @package hydra.launcher
n_jobs: ${machine:jobs}  # one job per GPU, or else one per four cores and at least two
batch_size: "1"
