people: null  # a label: equal subject names under another label are other subjects; never inherited
exclude: []  # names of subjects or recordings
min_face_share: 0.0  # exclude recordings with a face in a smaller fraction of their frames
max_reference_sd_bpm: null  # exclude subjects whose reference heart rate has a larger standard deviation
train_range_bpm: null  # train and validate only on windows with a reference in [low, high]
