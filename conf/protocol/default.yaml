# 10 s windows with a stride of 0.5 s.
name: default
reference: waveform  # computed from the contact PPG; or oximeter, the device's own heart rate
margin_s: 5.0  # windows closer than this to either end of a recording are not scored
published: null
