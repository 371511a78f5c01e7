defaults: [common/base@_here_, _self_]
name: pure
_target_: rppg.datasets.pure.read_pure
_datamodule_: rppg.datamodules.standard.PUREDataModule
root: ${data_dir}/pure  # the directory that contains 01-01, 01-02, ...
