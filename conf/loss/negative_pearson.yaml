name: negative_pearson
_target_: rppg.modules.losses.NegativePearson
