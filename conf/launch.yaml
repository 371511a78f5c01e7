# The config that a launcher's worker composes. A job's config is config.yaml in its directory.
defaults:
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

job: null
hydra:
  output_subdir: null
  sweep:
    dir: .  # otherwise a worker creates an empty multirun/ in the working directory
    subdir: .
