defaults:
  - _self_
  - protocol: null  # null: each job's own protocol

protocol: null
runs: null
exclude: []  # subjects to exclude; the report is then labelled post hoc
output: null
cache: null  # accepted by every command; unused here
