checkpoint: null  # null: the bundled ridge model
output: null  # null: a directory under outputs/
cache: null  # accepted by every command; unused here
