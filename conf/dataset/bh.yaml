defaults: [common/base@_here_, _self_]
name: bh
_target_: rppg.datasets.bh.read_bh
_datamodule_: rppg.datamodules.standard.BHDataModule
root: ${data_dir}/bh  # the directory that contains 0_0, 0_1, ...
