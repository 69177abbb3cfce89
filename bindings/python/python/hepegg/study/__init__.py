"""Hep against search on a workload, by cost and by run time on DuckDB: the `hepegg-study` command.

`planning` makes each query's plans, `engine` times them, and `tables` and `plots` report.
"""
