"""Keys and the search index over them.

`keys` has the exact keys, by space. `segments` stores compressed indexes of them, which `ivf` builds and
searches and `cache` maps into memory. `nearest` answers queries from all of these.
"""
