defaults: [common/base@_here_, _self_]
name: ncku
_target_: rppg.datasets.ncku.read_ncku
_datamodule_: rppg.datamodules.standard.NCKUDataModule
root: ${data_dir}/ncku  # the raw archive, or the converted form with its session_mapping.csv
scenario: null  # static_levelN, speak, rotate or bike_levelN, with N = 1, 3 or 5; null selects all
min_face_share: 0.8
