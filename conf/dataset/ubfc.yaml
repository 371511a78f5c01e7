defaults: [common/base@_here_, _self_]
name: ubfc
_target_: rppg.datasets.ubfc.read_ubfc
_datamodule_: rppg.datamodules.standard.UBFCDataModule
root: ${data_dir}/ubfc  # the directory that contains subject1, subject3, ..., or DATASET_1 and DATASET_2
sets: ${oc.select:paper.ubfc.sets,[1,2]}
repair_wrap: ${oc.select:paper.ubfc.repair_wrap,true}  # undo the overflow of the oximeter's rate at 128
nominal_fps: ${oc.select:paper.ubfc.nominal_fps,null}  # a frame rate to use instead of the timestamps
max_reference_sd_bpm: ${oc.select:paper.ubfc.max_reference_sd_bpm,null}
train_range_bpm: ${oc.select:paper.ubfc.train_range_bpm,null}
