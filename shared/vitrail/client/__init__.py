"""The Python client of a server, on which the commands are built.

It must start quickly, so it imports neither the server's models nor the store. `Client` is in `client.py`.
"""
