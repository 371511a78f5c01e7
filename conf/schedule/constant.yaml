name: constant
_target_: rppg.modules.schedules.create_constant_scheduler
