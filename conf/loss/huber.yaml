name: huber
_target_: torch.nn.HuberLoss
delta: 5.0
