defaults:
  - override /recipe@_global_.recipe: ridge
name: ridge
_target_: rppg.models.ridge.Ridge
band_bpm: [40.0, 200.0]
projections:
  [green_robust, green_red_robust, pos_robust, quiet_robust, green_red, pos, chrom, quiet, steady]
width: 64
usual_bpm: 80.0  # the mode of the prior, which has 4 times the weight of its tails; null: flat
cells: true  # use the 8×8 grid of face cells as ROIs; false: the CWT paper's three ROIs
motion: true
reliability: true
harmonics: true
