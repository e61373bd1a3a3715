"""Pixels in, numbers out. Nothing here touches the database or the network.

decode    a file's bytes to pixels
tree      pixels to clusters, regions and areas
key       a tree to the search key
copies    finding and confirming edited copies
analysis  measuring and drawing the parts of one image
describe  all that the index keeps of an image, by way of the first four
"""
