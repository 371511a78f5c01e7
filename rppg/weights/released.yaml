# Weights files that rPPG-Toolbox (final_model_release/) and RhythmFormer (PreTrainedModels/) release,
# by SHA-256. `settings` are overrides taken from each file's training configuration; what they omit
# equals the model's default. A dataset without a reader is a manifest with its own `people`.
# An entry with `network` instead holds an architecture that rppg-lab lacks.
8789820ed61519337f86e5ae44abc2e099c66a3992fd5c103a995dd397a8143a:
  file: BP4D_BigSmall_Multitask_Fold1.pth
  network: BigSmall
3110edac551c8516027f434ce753a243414f85fdcaaa8eed0c898bff11b24cf8:
  file: BP4D_BigSmall_Multitask_Fold2.pth
  network: BigSmall
68fef0fa7a3c66a662353286f83594f7e13d033c1c5f857d5fbf25b360c54698:
  file: BP4D_BigSmall_Multitask_Fold3.pth
  network: BigSmall
6fd6c5bc865a54a16d7e77938bc9ea92551660908cac2c34712dec707c17ee62:
  file: BP4D_PseudoLabel_DeepPhys.pth
  settings: model=deepphys dataset=manifest dataset.people=bp4d model.fps=25.0
0e159be056d9d1198761eec8149fe484eaee97e98b1de0ea510a843d5646b1a2:
  file: BP4D_PseudoLabel_EfficientPhys.pth
  settings: model=efficientphys dataset=manifest dataset.people=bp4d model.fps=25.0
aa1bd7364a469bc085b20dbc9dbbcc0faeab0d630f492573ebf52c79fafc66b7:
  file: BP4D_PseudoLabel_PhysNet_DiffNormalized.pth
  settings: model=physnet dataset=manifest dataset.people=bp4d model.fps=25.0
df491bf8f080b5270bdb84f8f2d1e0aa1fb064df19ee2c96b2a7f27651fc6292:
  file: BP4D_PseudoLabel_TSCAN.pth
  settings: model=tscan dataset=manifest dataset.people=bp4d model.fps=25.0
b4c58105da76528768fc7e0868c7206d6f35b96077f55d49013252ea067f12aa:
  file: COHFACE_intra_RhythmFormer.pth
  settings: model=rhythmformer dataset=cohface model.fps=20.0
2380a4148cca9e25eaf8b67b64dbaca94f568f6018deff0d8d8d8acd67e33420:
  file: MA-UBFC_deepphys.pth
  settings: model=deepphys dataset=ubfc
597fb4e19eb278160f860d96f5570ef58879fb96f07d378ba3114b00f2c585dd:
  file: MA-UBFC_efficientphys.pth
  settings: model=efficientphys dataset=ubfc
670f313ce169e773fbdfc23ede578c6d14a7da9dced6596f3ad9de9677e01ce8:
  file: MA-UBFC_physnet.pth
  settings: model=physnet dataset=ubfc
f751d6fdd264dc75ee5d3e937a9a20fa651e4b83dfdd2dee875247a1f86c9adb:
  file: MA-UBFC_tscan.pth
  settings: model=tscan dataset=ubfc
80ef0ce95b2438483ad3832b212f52c063f5694e4db45071763a7964a11f3ced:
  file: MMPD_intra_RhythmFormer.pth
  settings: model=rhythmformer dataset=mmpd
f028daefdbd5adc44c7a6174e8301cb5f421d0c05d95cfea9776b9fbbe0f5a61:
  file: PURE_DeepPhys.pth
  settings: model=deepphys dataset=pure
e65a962e07bcac32a668e6acb9f8ed43cdb1b01cfb97262654dc5b55c0cf3a49:
  file: PURE_EfficientPhys.pth
  settings: model=efficientphys dataset=pure
00352947d39aee1853b5bff00577916876a89a6f81bf8e49216432f1c5bb9bbb:
  file: PURE_FactorizePhys_FSAM_Res.pth
  settings: model=factorizephys dataset=pure
d27eac3aba0bf7473e528154cbcf714a6384cd9b074ba8d641269e4cac5cb09e:
  file: PURE_PhysFormer_DiffNormalized.pth
  settings: model=physformer dataset=pure
2da6b9bc7e8728c20743c8f359eb43eefd2a96665098a29302fed2b09bc6b7d7:
  file: PURE_PhysMamba_DiffNormalized.pth
  settings: model=physmamba dataset=pure
cf295ff0b7a43ee638b9a8ce5a9c62801d5f196b360b3a589fdd5aa43ce623f8:
  file: PURE_PhysNet_DiffNormalized.pth
  settings: model=physnet dataset=pure
67f6e63fee41dbd73b82a4a43be5ee94e1cbf59130fc265ef881286b64b03341:
  file: PURE_RhythmFormer.pth
  settings: model=rhythmformer dataset=pure
ba02d9c5866779d57923bfe0d6bf0b1652b4de5443193185ac0b74a492a1ae87:
  file: PURE_TSCAN.pth
  settings: model=tscan dataset=pure
42a7afdcd711dace8730981f8e5712477717bf1031ea404831915457892e4f7e:
  file: PURE_cross_RhythmFormer.pth
  settings: model=rhythmformer dataset=pure
865c3e0ffd67e30af861a2d4695a03a8750ba1c7780f3c2e39d33802b0267678:
  file: PURE_iBVPNet.pth
  network: iBVPNet
44a525c2d3c5b476b96df812cadb9976c3813190c59c8e1846505be7f6edfb69:
  file: SCAMPS_DeepPhys.pth
  settings: model=deepphys dataset=scamps
afc601303cc026b647495a9c127d5c2fe00dba7e85edfeedb6aba14dabb608cc:
  file: SCAMPS_EfficientPhys.pth
  settings: model=efficientphys dataset=scamps
fdf58efe1781c3e85194f3de9af2d945c8cef2c418005bd3f9a55a542e55cb45:
  file: SCAMPS_FactorizePhys_FSAM_Res.pth
  settings: model=factorizephys dataset=scamps model.nmf_steps=4
2b198b8c1c63688b05f2d7cc7a97ab4d8fdea16999be665afe5fbcccac03c1b7:
  file: SCAMPS_PhysFormer_DiffNormalized.pth
  settings: model=physformer dataset=scamps
3059a4b2cf0ab155f1b63cdb8b858785a61a502242307f6e82abf8a7d588ba79:
  file: SCAMPS_PhysNet_DiffNormalized.pth
  settings: model=physnet dataset=scamps
9615b2211dc89aac7404e145754b59571877df587c1cc243f286cb0b637694f7:
  file: SCAMPS_TSCAN.pth
  settings: model=tscan dataset=scamps
1ed8b94e57fb1a12d18a426af5ac818223182f27cfbd48801ac8a529accc1159:
  file: UBFC-rPPG_DeepPhys.pth
  settings: model=deepphys dataset=ubfc
219b970e04b3580ee4c063554b7d9fe2a7a3ceb4e9e585980f15ac8313054cd6:
  file: UBFC-rPPG_EfficientPhys.pth
  settings: model=efficientphys dataset=ubfc
03cb8590e0b1f0fe669534d9708520fed0b20e1fe28e1b57a56a2504b4a246f6:
  file: UBFC-rPPG_FactorizePhys_FSAM_Res.pth
  settings: model=factorizephys dataset=ubfc model.nmf_steps=4
4f2b0ed8a270f1687b275ace05b6ca0ced8d91f227bd3c3f0d584d16d0d4b02e:
  file: UBFC-rPPG_PhysFormer_DiffNormalized.pth
  settings: model=physformer dataset=ubfc
fd18f227ff18f5140f471dc78e61426d9344ecc43677b35ec16b3199f1dccd19:
  file: UBFC-rPPG_PhysMamba_DiffNormalized.pth
  settings: model=physmamba dataset=ubfc
6c00db978d9db3566b8953a97cb7cfcd6deb9522b0cbc937c921bb1859a1cdd0:
  file: UBFC-rPPG_PhysNet_DiffNormalized.pth
  settings: model=physnet dataset=ubfc
9e1eb17e57487ccf1213b5459f980a6552b0e41ba814c07059dca4dfb01f985a:
  file: UBFC-rPPG_RhythmFormer.pth
  settings: model=rhythmformer dataset=ubfc
3c087279861a6312bbe770b348c7609f30cb5b5bb7ced7fa446caebf072196e3:
  file: UBFC-rPPG_TSCAN.pth
  settings: model=tscan dataset=ubfc
82221b2f574d94c94b2ddd9f80e725242b9e2ce1aa875a06c7afea964f94b656:
  file: UBFC_cross_RhythmFormer.pth
  settings: model=rhythmformer dataset=ubfc
b1bcd3d9d876d16b389fe00874bbe7f7a0ed24f32c50d99563015270f97bdcfa:
  file: VIPL_RhythmFormer_fold1.pth
  settings: model=rhythmformer dataset=manifest dataset.people=vipl
5692105efb272b8bb9ca5be078e57005167e6372e928fce1d92b5a6a497648ee:
  file: VIPL_RhythmFormer_fold2.pth
  settings: model=rhythmformer dataset=manifest dataset.people=vipl
68ffa03d5b4baf9841118abd0ebbd5884b62010f2c5d54c1a7d42ffb66cd7a79:
  file: VIPL_RhythmFormer_fold3.pth
  settings: model=rhythmformer dataset=manifest dataset.people=vipl
d5b982f06570412d078df88701979c8b380fe667ccfcb2a167c248b31e16d55b:
  file: VIPL_RhythmFormer_fold4.pth
  settings: model=rhythmformer dataset=manifest dataset.people=vipl
c414c946425b3167af1bfb292b058cf18e9f18b6d49ef8639502d4c1abd8a530:
  file: VIPL_RhythmFormer_fold5.pth
  settings: model=rhythmformer dataset=manifest dataset.people=vipl
f0de839c875e02fbc6b6df3654f06c512ab45eb0e4722aa41f71063cff03fa1b:
  file: iBVP_EfficientPhys.pth
  settings: model=efficientphys dataset=ibvp model.normalisation=raw model.predicts_steps=false model.clip_frames=160
21e20ea54498adcf4b4238cc49d407c807df08e2cf8c0e5cf8c6518ab463bf27:
  file: iBVP_FactorizePhys_FSAM_Res.pth
  settings: model=factorizephys dataset=ibvp model.nmf_steps=4
