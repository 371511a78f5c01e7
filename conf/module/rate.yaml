name: rate
_target_: rppg.modules.rate.RateModule
