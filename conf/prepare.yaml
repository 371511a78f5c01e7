defaults:
  - train
  - _self_

convert: null  # a new directory for NCKU-rPPG's converted form
