# @package hydra.launcher
timeout_min: 720
cpus_per_task: 8
gpus_per_node: 1
mem_gb: 24
max_num_timeout: 10    # a job that is preempted or out of time is queued again
