"""Measuring the parts of one image.

`image_analysis.analyze` applies a `recipe`. `parts` is the resulting table, with the columns of
`characteristics`, and `draw` and `reports` turn it into pictures and files.
"""
