# Every combination of the swept values, less the runs that are equal or done.
_target_: hydra_plugins.dementia_lightning_grid.GridSweeper
params: null           # an experiment's grid, such as `optimizer: sgd,adam`
max_batch_size: null   # the most jobs to launch at once
