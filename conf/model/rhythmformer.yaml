defaults:
  - override /recipe@_global_.recipe: rhythmformer
name: rhythmformer
_target_: rppg.models.rhythmformer.RhythmFormer
clip_frames: ${oc.select:native.${native.layout}.clip_frames,160}
fps: ${oc.select:native.${native.layout}.fps,30.0}
size_px: ${oc.select:native.${native.layout}.size_px,[128,128]}
channels: ${oc.select:native.${native.layout}.channels,3}
normalisation: standardised
band_bpm: [40.0, 200.0]
width: 64
top_k: 40
