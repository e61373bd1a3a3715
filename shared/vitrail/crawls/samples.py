"""The sample crawl. Its images go in as local files, so it needs no network or private address."""

from vitrail.context import Context
from vitrail.crawls import local_files, submit
from vitrail.crawls.models import Crawl, CrawlOptions, LocalFile
from vitrail.crawls.sample_images import sample_drawings

COLLECTION = "samples"


def submit_samples(context: Context) -> Crawl:
    drawings = list(sample_drawings())
    offered = [
        LocalFile(url=f"sample:{drawing.name}.jpg", fingerprint="1", metadata={"subject": drawing.subject})
        for drawing in drawings
    ]
    crawl_id = submit.open_crawl(context, CrawlOptions(collection=COLLECTION), "Sample images")
    local_files.add_files(context, crawl_id, offered, dict(enumerate(drawing.jpeg for drawing in drawings)))
    return submit.close_crawl(context, crawl_id)
