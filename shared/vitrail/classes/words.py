"""Classes made from words alone. An image joins the one that fits it best, if any fits at all."""

from collections.abc import Sequence

import numpy as np

from vitrail.context import Context
from vitrail.store.classes import classes, sweeps
from vitrail.store.classes.members import CERTAIN, Member
from vitrail.store.db.database import Cursor
from vitrail.store.index import keys, subject_keys
from vitrail.subject.actions import stored_model

# The model's log odds that words are an image's caption, which a mere name seldom is. Chosen on web photos:
# nine in ten pass with their own name, and fewer than one in a hundred with another's.
_LOGIT_OF_NONE = -7.0


def encode(context: Context, words: str) -> tuple[int, bytes]:
    """The model's version, and the weights and bias that give an image's log odds from its subject key."""
    model, row = stored_model(context)
    return row.version, model.texts.classifier(words).astype("<f4").tobytes()


def renew(context: Context) -> None:
    """After a change of model, have the new one read the words."""
    with context.database.transaction() as cursor:
        model = subject_keys.active_model(cursor)
        stale = classes.with_words_of_another(cursor, model.version) if model else []
    for row in stale:
        encoded = encode(context, str(row.words))
        with context.database.transaction() as cursor:
            classes.hold(cursor, row.collection_id)
            classes.set_words(cursor, row.id, str(row.words), *encoded)
            sweeps.begin(cursor, row.collection_id, thorough=True)


def classify(cursor: Cursor, collection_id: int, ids: Sequence[int]) -> set[Member]:
    """With the subject key off, the keys that images have still count."""
    members: set[Member] = set()
    for model in subject_keys.models(cursor):
        encoded = classes.word_keys(cursor, collection_id, model.version)
        if not (encoded and (known := keys.read(cursor, model.space, ids))):
            continue
        weights = np.array([np.frombuffer(content, "<f4") for content in encoded.values()], np.float64)
        logits = np.array(list(known.values())) @ weights[:, :-1].T + weights[:, -1] - _LOGIT_OF_NONE
        chances = np.exp(logits.max(axis=1)) / (np.exp(logits).sum(axis=1) + 1)
        percents = (chances * CERTAIN).round().clip(max=CERTAIN - 1).astype(int).tolist()
        class_ids = np.array(list(encoded))[logits.argmax(axis=1)].tolist()
        found = map(Member, class_ids, known, percents)
        members |= {member for member, best in zip(found, logits.max(axis=1), strict=True) if best > 0}
    return members
