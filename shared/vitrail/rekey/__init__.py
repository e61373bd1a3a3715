"""Moving an index to a new key version while it keeps answering from the old one.

From the start, new images get both versions. The others get the new one from a crawl of their URLs, if that
was asked for, and what is then left from their thumbnails. Search switches over once nothing lacks it.
"""
