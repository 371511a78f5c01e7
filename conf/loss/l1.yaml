name: l1
_target_: torch.nn.L1Loss
