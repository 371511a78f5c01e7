defaults: [common/base@_here_, _self_]
name: mmpd
_target_: rppg.datasets.mmpd.read_mmpd
_datamodule_: rppg.datamodules.standard.MMPDDataModule
root: ${data_dir}/mmpd  # the directory that contains subject1, subject2, ...
# Each key selects recordings by their metadata; null selects all. The first three also take a list.
light: null  # LED-low, LED-high, Incandescent, Nature
motion: null  # Stationary, Rotation, Talking, Walking
skin_color: null  # Fitzpatrick types 3, 4, 5, 6
gender: null  # male or female
exercise: null  # true or false, like the keys below
glasser: null  # wears glasses
hair_cover: null
makeup: null
