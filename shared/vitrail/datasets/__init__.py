"""Data sets for training.

`actions` starts one, `planning` fixes its samples by the rules of `choosing`, and `files` makes its shards
from the records of `records`.
"""
