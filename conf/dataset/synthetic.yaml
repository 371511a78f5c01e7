defaults: [common/base@_here_, _self_]
name: synthetic
_target_: rppg.simulate.dataset.read_synthetic
_traits_: {is_simulated: true, writes_to_root: true}
root: null  # a new directory to write the dataset to; null writes it to the cache
layout: ${oc.select:simulated.layout,manifest}  # or any other dataset's name, or ubfc1
n_subjects: ${oc.select:simulated.n_subjects,6}
n_conditions: ${oc.select:simulated.n_conditions,1}
duration_s: ${oc.select:simulated.duration_s,40.0}
fps: 30.0  # for manifest, pure, ubfc, ubfc1 and bh; the other layouts have a fixed frame rate
size_px: ${oc.select:simulated.size_px,192}
hr_bpm: [55.0, 125.0]  # the subjects' heart rates are spaced evenly over this range
hr_swing_bpm: 8.0
pulse_share: 0.005  # peak-to-peak pulse amplitude, as a fraction of the skin intensity
pulse_patch: null  # [left, top, right, bottom] from 0 to 1: the only skin that has a pulse
skin_tone: [0.0, 1.0]  # light to dark
light: 1.0
motion: 1.0
noise_levels: 1.5  # sensor noise, in 8-bit levels
seed: 0
