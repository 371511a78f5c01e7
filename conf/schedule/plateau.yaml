name: plateau
_target_: rppg.modules.schedules.create_plateau_scheduler
factor: 0.5
patience: 7
