"""The crawler. Start at `session`.

`scheduling` and `fair_share` decide what to fetch, within `politeness` and `robots`. `fetching` makes the
requests, and `describing` turns each download into a result.
"""
