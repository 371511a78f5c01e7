# Arguments of Lightning's Trainer. docs/config.md lists all that can be set.
accelerator: auto
devices: 1
precision: auto  # bf16-mixed if the hardware supports it, otherwise 32-true
