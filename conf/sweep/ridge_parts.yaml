# An ablation of ridge's components. Jobs that differ only in `track` train once.
shared: model=ridge
runs:
  - track=true,causal,false
  - track=false model.cells=false
  - track=false model.motion=false
  - track=false model.reliability=false
  - track=false model.harmonics=false
  - track=false model.projections=[pos]
