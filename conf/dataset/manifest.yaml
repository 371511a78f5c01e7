defaults: [common/base@_here_, _self_]
name: manifest
_target_: rppg.datasets.manifest.read_manifest
_traits_: {lists_files: true}
root: ${data_dir}/manifest  # the CSV file, or the directory that contains manifest.csv
