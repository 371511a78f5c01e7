# The readouts with and without their shared Conv1D (section 4.2.1).
runs:
  - readout=soft_argmax,gap,bounded_gap readout.conv1d=true,false
