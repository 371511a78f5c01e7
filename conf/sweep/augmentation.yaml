# Frequency rescaling for heart rates outside the training range (section 4.3.1). The paper runs only PURE's fold=6.
runs:
  - readout=soft_argmax,gap augmentation=none,frequency_rescaling seed=42,43,44
