import numpy as np
from tests.support.jobs import finish_jobs
from tests.support.shelf import collage, random_keys

from vitrail.classes import editing, views
from vitrail.classes.models import LabelsRequest, TeachRequest, WordsRequest
from vitrail.classes.sweep import schedule_sweeps
from vitrail.jobs.runner import run_jobs
from vitrail.store.index import keys, subject_keys
from vitrail.subject.model import load_model


def labels(index):
    page = views.labelled_images(index, LabelsRequest(collection="default"))
    return {image.id: image.classes[0].name for image in page.images if image.classes}


def test_taught_classes_go_over_to_the_subject_key_as_it_arrives(index, shelf):
    """The two keys disagree: structure pairs 0 with 2 and 1 with 3, and the subject key the other way."""
    first, second = random_keys(0, 2)
    ids = shelf.add_keys([first, second, first, second])
    cat, dog = np.eye(2, dtype=np.float32)

    def arrive(new):
        with index.database.transaction() as cursor:
            subject_keys.add(cursor, subject_keys.activate(cursor, "made-up", "made-up", 2, []), new)
        schedule_sweeps(index)
        while run_jobs(index, "test", lambda: False):
            pass
        return [labels(index)[image_id] for image_id in ids[2:]]

    for name, image_id in zip(("cat", "dog"), ids, strict=False):
        editing.teach(index, TeachRequest(collection="default", name=name, id=image_id))
    assert arrive({ids[2]: dog}) == ["cat", "dog"]
    assert arrive({ids[0]: cat, ids[1]: dog}) == ["dog", "dog"]
    assert arrive({ids[3]: cat}) == ["dog", "cat"]


def test_classes_from_words_follow_late_keys_and_a_change_of_model(index, shelf, use_model, tiny_models):
    ids = [shelf.add(collage(seed, (64, 48))) for seed in range(8)]
    names, outcomes = ["red", "green", "blue"], []
    use_model(tiny_models[0])
    for name in names:
        assert editing.save_words(index, WordsRequest(collection="default", name=name)).images == 0
    for model in tiny_models:
        use_model(model)
        finish_jobs(index)
        with index.database.transaction() as cursor:
            stored = keys.read(cursor, subject_keys.active(cursor), ids)
        texts = np.array([load_model(index.settings).texts.key(name) for name in names])
        best = {id_: names[np.argmax(texts @ key)] for id_, key in stored.items() if max(texts @ key) > 0}
        assert labels(index) == best
        outcomes.append(best)
    assert outcomes[0] != outcomes[1]
    use_model(None)
    finish_jobs(index)
    assert labels(index) == outcomes[1]
