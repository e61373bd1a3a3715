"""Measuring the parts of one image.

`pages` reads a file, and `prepared` crops and scales a page.
`image_analysis.analyze` applies a `recipe` to it. `parts` is the resulting table, with the columns of
`characteristics`, and `draw` and `reports` turn it into pictures and files.
"""
