# UBFC-rPPG with 38 subjects against 42 (section 4.1).
shared: dataset=ubfc experiment=cwt_paper
runs:
  - readout=soft_argmax,gap dataset.max_reference_sd_bpm=15,null
