"""The optional subject key: getting its model, and giving images their keys.

Nothing here imports the model's libraries until VITRAIL_SUBJECT_MODEL is set and the model is asked for.
"""
