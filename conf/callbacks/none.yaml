# @package _global_
# No callbacks beyond those of every job. To add some, put a file in a package's conf/callbacks with
# a `name`, a `_target_` that returns a Lightning Callback or a list of them, and its arguments.
callbacks: null
