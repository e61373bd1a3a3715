"""Fitting a collection's classifiers to its examples, and applying them.

One goes by the search key, which every image has. While the subject key is on, a second goes by both keys,
and decides for the images that have both.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from vitrail.classes.classifier import Classifier, quota
from vitrail.store.catalog import images
from vitrail.store.classes import classes, sweeps
from vitrail.store.classes import members as class_members
from vitrail.store.classes.members import CERTAIN, Member
from vitrail.store.db.database import Cursor
from vitrail.store.index import keys, subject_keys
from vitrail.vision.key import Key
from vitrail.vision.subject.likeness import joined


def fit(cursor: Cursor, collection_id: int) -> None:
    taught = [row for row in classes.listed(cursor, collection_id) if row.examples]
    sizes = [row.examples for row in taught]
    examples = class_members.examples(cursor, [row.id for row in taught], quota(sizes))
    space, model = keys.active(cursor).search, subject_keys.active_model(cursor)
    known = keys.read(cursor, space, [example.image_id for example in examples])
    labels = {example.image_id: example.class_id for example in examples if example.image_id in known}
    both = _both_keys(cursor, model, known)
    by_structure, by_subject = _fitted(known, labels), _fitted(both, labels)

    results = []
    if best := by_subject or by_structure:
        results = list(zip(best.labels.tolist(), best.tested.tolist(), best.right.tolist(), strict=True))
    # Deleting images changes the counts of classes, so their rows are written only under this lock.
    images.block_deletes(cursor)
    classes.record_validation(cursor, collection_id, results)
    fitted = sweeps.Classifiers(
        space.version,
        by_structure.to_bytes() if by_structure else None,
        model.version if model else None,
        by_subject.to_bytes() if by_subject else None,
    )
    sweeps.save_classifiers(
        cursor, collection_id, fitted, sum(sizes), awaited=sorted(known.keys() - both.keys())
    )


def classify(cursor: Cursor, collection_id: int, ids: Sequence[int]) -> set[Member]:
    if not (ids and (fitted := sweeps.classifiers(cursor, collection_id)) and fitted.model):
        return set()
    known = keys.read(cursor, keys.active(cursor).search, ids)
    members: set[Member] = set()
    model = subject_keys.active_model(cursor)
    if fitted.subject_model and model and model.version == fitted.subject_version:
        members = _predicted(fitted.subject_model, both := _both_keys(cursor, model, known))
        known = {image_id: key for image_id, key in known.items() if image_id not in both}
    return members | _predicted(fitted.model, known)


def _both_keys(
    cursor: Cursor, model: subject_keys.ModelRow | None, known: Mapping[int, Key]
) -> dict[int, Key]:
    if not model:
        return {}
    center = np.frombuffer(model.center, "<f4") if model.center else np.zeros(model.dimensions, np.float32)
    subjects = keys.read(cursor, model.space, list(known))
    return {
        image_id: joined(subjects[image_id], center, key)
        for image_id, key in known.items()
        if image_id in subjects
    }


def _fitted(known: Mapping[int, Key], labels: Mapping[int, int]) -> Classifier | None:
    """None unless there are two classes or more, and each has an example among the keys."""
    ids = [image_id for image_id in labels if image_id in known]
    if len(present := {labels[image_id] for image_id in ids}) < 2 or present != set(labels.values()):
        return None
    return Classifier.fit([known[image_id] for image_id in ids], [labels[image_id] for image_id in ids])


def _predicted(content: bytes, known: Mapping[int, Key]) -> set[Member]:
    if not known:
        return set()
    class_ids, chances = Classifier.from_bytes(content).predict(list(known.values()))
    return set(map(Member, class_ids.tolist(), known, (chances * CERTAIN).round().astype(int).tolist()))
