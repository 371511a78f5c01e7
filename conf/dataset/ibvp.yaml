defaults: [common/base@_here_, _self_]
name: ibvp
_target_: rppg.datasets.ibvp.read_ibvp
_datamodule_: rppg.datamodules.standard.SourceDataModule
root: ${data_dir}/ibvp  # the directory that contains p01_a, p01_b, ...
min_quality: 0.3  # PPG samples of this quality or less count as missing; null keeps all
