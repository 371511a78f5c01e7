# Supervised training: module=rate or module=waveform, according to the model's output.
name: auto
_target_: rppg.modules.factory.create_supervised_module
