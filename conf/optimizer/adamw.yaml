name: adamw
_target_: torch.optim.AdamW
eps: 1.0e-8
weight_decay: 0.0
