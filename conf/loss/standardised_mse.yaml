name: standardised_mse
_target_: rppg.modules.losses.StandardisedMSE
