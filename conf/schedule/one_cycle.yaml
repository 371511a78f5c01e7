name: one_cycle
_target_: rppg.modules.schedules.create_one_cycle_scheduler
