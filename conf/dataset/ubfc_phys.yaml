defaults: [common/base@_here_, _self_]
name: ubfc_phys
_target_: rppg.datasets.ubfc_phys.read_ubfc_phys
_datamodule_: rppg.datamodules.standard.SourceDataModule
root: ${data_dir}/ubfc_phys  # the directory that contains s1, s2, ...
# Exclude the 67 recordings that rPPG-Toolbox excludes.
toolbox_exclusions: ${oc.select:paper.ubfc_phys.toolbox_exclusions,false}
