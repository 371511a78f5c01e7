name: adam
_target_: torch.optim.Adam
eps: ${oc.select:paper.adam_eps,1e-8}
weight_decay: 0.0
