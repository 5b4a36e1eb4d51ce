# @package hydra.launcher
timeout_min: 10080
cpus_per_task: null    # as many jobs run at once as these fit; by default as under joblib
