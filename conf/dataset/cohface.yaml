defaults: [common/base@_here_, _self_]
name: cohface
_target_: rppg.datasets.cohface.read_cohface
_datamodule_: rppg.datamodules.standard.SourceDataModule
root: ${data_dir}/cohface  # the directory that contains 1, 2, ...
