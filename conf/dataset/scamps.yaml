defaults: [common/base@_here_, _self_]
name: scamps
_target_: rppg.datasets.scamps.read_scamps
_datamodule_: rppg.datamodules.standard.SourceDataModule
root: ${data_dir}/scamps  # the directory that contains P000001.mat, ..., or Train, Val and Test
