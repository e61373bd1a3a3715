"""All SQL, in a package for each subject. Functions take a cursor, and the caller owns the transaction.

Nothing here imports an action, and only this package takes locks.
"""
