# @package hydra.launcher
ray:
  init:
    include_dashboard: false
    log_to_driver: true
    logging_level: error
    object_store_memory: null  # Hydra would set it, and then Ray refuses to join a cluster
  remote:
    max_retries: 3
    num_cpus: ${machine:cores_per_job}
    num_gpus: ${machine:gpus_per_job}
