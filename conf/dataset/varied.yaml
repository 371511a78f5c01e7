defaults: [common/base@_here_, _self_]
name: varied
_target_: rppg.simulate.randomised.dataset.read_varied
_traits_:
  is_simulated: true
  compares_by_digest: true  # over 10,000 recordings
  has_specific_protocol: true  # the recordings are too short for margins
root: null  # always written to the cache
n_subjects: 260
per_person: [5, 1, 40]  # recordings per subject: H.264 video, lossless video, directly simulated traces
duration_s: 16.0
hr_bpm: [40.0, 200.0]
pulseless_share: 0.04  # the fraction of recordings without a visible pulse, which train low confidence
seed: 0
