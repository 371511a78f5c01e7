defaults: [common/base@_here_, _self_]
name: egoppg
_target_: rppg.datasets.egoppg.read_egoppg
_datamodule_: rppg.datamodules.standard.EgoPPGDataModule
root: ${data_dir}/egoppg  # the directory that contains 001, 002, ...
