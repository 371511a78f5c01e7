name: wandb
mode: offline  # online also uploads each run
project: rppg-lab
entity: null
group: null  # null uses the sweep's name
tags: []  # in addition to the tag for the run's kind, such as job
notes: null
