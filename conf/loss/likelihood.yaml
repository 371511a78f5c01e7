name: likelihood
_target_: rppg.modules.losses.RateLikelihood
focus: 0.5  # weight of the term for the BVP's power near the reference
