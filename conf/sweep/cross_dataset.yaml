# rPPG-Toolbox's cross-dataset table. Each network trains once on each training dataset.
shared: experiment=toolbox
runs:
  - model=green_fft,ica_fft,chrom_fft,lgi_fft,pbv_fft,pos_fft split=everyone
    dataset=pure,ubfc,ubfc_phys,mmpd
  - model=tscan,physnet,deepphys,efficientphys dataset=ubfc test_dataset=pure,ubfc_phys,mmpd
  - model=tscan,physnet,deepphys,efficientphys dataset=pure test_dataset=ubfc,ubfc_phys,mmpd
  - model=tscan,physnet,deepphys,efficientphys dataset=scamps test_dataset=pure,ubfc,ubfc_phys,mmpd
