"""Analyzing a stored or uploaded image on the server."""
