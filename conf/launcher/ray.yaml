# @package hydra.launcher
ray:
  init: {include_dashboard: false, log_to_driver: true, logging_level: error}
  remote: {max_retries: 3}   # num_cpus and num_gpus are this machine's share of a job by default
