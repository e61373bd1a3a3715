import psutil

from vitrail_worker.crawl.downloads import Budget, Download


def test_large_bodies_go_to_disk_only_once_the_session_holds_much():
    budget, body, open_before = Budget(), bytes(range(256)) * 4096, psutil.Process().num_fds()
    downloads = [Download(None, budget) for _ in range(21)]
    for download in downloads[:20]:
        download.write(body)
    downloads[20].write(b"small")
    assert psutil.Process().num_fds() - open_before == 4
    assert [download.read() for download in downloads] == [body] * 20 + [b"small"]
    for download in downloads:
        download.close()
    assert budget.held == 0
