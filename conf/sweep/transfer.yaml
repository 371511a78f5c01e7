# Train on one dataset and test on the other, in both directions (Table 7).
runs:
  - dataset=pure test_dataset=ubfc
  - dataset=ubfc test_dataset=pure
