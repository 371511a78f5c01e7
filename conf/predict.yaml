input: null  # a video, a traces .npz, a directory of either, a directory of frames, or camera:0
checkpoint: null  # null: the bundled ridge model
track: true  # track the heart rate through the whole recording; causal: past windows only; or false
abstain: true  # give no estimate for a window with low confidence
# Either key overrides the input's timestamps. A directory of frames needs one of them.
fps: null
timestamps: null  # a table with the time of each frame
stream: false  # process a video frame by frame, like a camera
seconds: null  # stop a camera or a stream after this time
plot: true
device: cpu
precision: auto  # of video models: bf16-mixed where the hardware supports it, else 32-true
output: null  # null: a directory under outputs/
cache: null  # accepted by every command; unused here
