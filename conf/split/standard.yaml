name: standard
_target_: rppg.datamodules.standard.split_standard
seed: 0  # draws the validation subjects of egoPPG-DB, and the test subjects of NCKU-rPPG
