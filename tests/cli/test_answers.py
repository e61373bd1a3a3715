import pytest

from vitrail.crawls import models
from vitrail.duplicates.models import Job
from vitrail_cli import answers


@pytest.mark.parametrize(
    ("answer", "model"),
    [
        (answers.Crawl, models.Crawl),
        (answers.Disk, models.Disk),
        (answers.ListSummary, models.ListSummary),
        (answers.ProblemGroup, models.ProblemGroup),
        (answers.DuplicatesJob, Job),
    ],
)
def test_the_server_sends_every_field_that_commands_expect(answer, model):
    assert (
        answer.__annotations__.keys() - model.model_json_schema(mode="serialization")["properties"].keys()
        == set()
    )
