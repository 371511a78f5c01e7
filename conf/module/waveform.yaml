name: waveform
_target_: rppg.modules.waveform.WaveformModule
