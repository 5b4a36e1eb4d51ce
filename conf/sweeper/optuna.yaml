# @package hydra.sweeper
direction: maximize    # the score is an AUROC, and Optuna's default is to minimise
