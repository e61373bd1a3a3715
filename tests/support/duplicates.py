"""Versions of generated pictures, and running duplicates jobs on them."""

import csv
import io

from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps
from tests.support.jobs import finish_jobs
from tests.support.shelf import collage, saved
from tests.support.stack import wait_for

from vitrail.duplicates import export, groups, jobs
from vitrail.duplicates.models import FileRequest, GroupsRequest, JobRequest


def picture(seed):
    """As soft and as muted as a photo."""
    return ImageEnhance.Color(collage(seed, (400, 300)).filter(ImageFilter.GaussianBlur(0.6))).enhance(0.5)


def original(seed):
    return saved(picture(seed), quality=92)


def smaller(seed, width=300):
    return saved(picture(seed).resize((width, width * 3 // 4)), quality=70)


def mirrored(seed):
    return saved(ImageOps.mirror(picture(seed)).resize((360, 270)))


def captioned(seed, text="SALE", width=400):
    image = picture(seed)
    ImageDraw.Draw(image).text(
        (200, 240), text, "white", anchor="mm", font_size=56, stroke_width=4, stroke_fill="black"
    )
    return saved(image.resize((width, width * 3 // 4)), quality=92)


def side_by_side(*seeds):
    both = Image.new("RGB", (400 * len(seeds), 300))
    for place, seed in enumerate(seeds):
        both.paste(picture(seed), (400 * place, 0))
    return saved(both, quality=92)


def run_job(index, **fields):
    job = jobs.start(index, JobRequest(**fields))
    finish_jobs(index)
    job = jobs.get(index, job.id)
    assert job.state == "done", job
    return job


def listed(index, job, **view):
    return groups.list_groups(index, job.id, GroupsRequest(**view))


def found(index, job, **view):
    return sorted([image.id for image in group.images] for group in listed(index, job, **view).groups)


def written(index, job, **options):
    return b"".join(export.export(index, job.id, FileRequest(**options)))


def outcomes(index, job, **options):
    return [(row["outcome"], row["keep"]) for row in table([written(index, job, **options)])]


def table(content):
    text = content if isinstance(content, str) else b"".join(content).decode()
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def finished(system, job):
    path = f"/duplicates/{job['id']}"
    wait_for(lambda: system.api.get(path)["state"] != "running", 120)
    job = system.api.get(path)
    assert job["state"] == "done", job
    return job


def serve(host, **contents):
    """Put the files on a host, and return their URLs."""
    host.routes |= {f"/{name}.jpg": content for name, content in contents.items()}
    return host.urls(contents)
