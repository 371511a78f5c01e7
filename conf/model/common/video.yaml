fps: ${oc.select:native.${native.layout}.fps,30.0}
channels: ${oc.select:native.${native.layout}.channels,3}
band_bpm: [40.0, 200.0]
