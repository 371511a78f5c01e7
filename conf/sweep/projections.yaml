# CHROM against POS as the network's input (Table 4).
runs:
  - model.projection=chrom,pos
