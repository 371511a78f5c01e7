defaults:
  - evaluate
  - _self_

runs: null  # a directory, to explain every checkpoint under it
methods: null  # null: the model's default methods
max_clips: null  # per checkpoint, spread evenly over its test clips
chance: true  # also score a random map and untrained weights, which more than doubles the time
steps: 20  # of integrated gradients, also within Beyond Intuition
baseline: zero  # the baseline input of integrated gradients; still is the clip's mean frame
common_frames: 20  # the number of frames at which Beyond Intuition combines the stages
masks: null  # a directory of <recording>.png or <recording>-<clip>.png, covering the crop
parser: null  # a face parser such as BiSeNet, as an ONNX file
