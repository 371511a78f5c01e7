"""Metrics, statistical tests and error analyses: pure functions of tables and arrays.

`windows` is a table with the columns of windows.csv. `rows` is its subset from
`metrics.select_scored_windows`, which adds `error_bpm`.
"""
