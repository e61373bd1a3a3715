from playwright.sync_api import expect
from tests.support.duplicates import original, serve, smaller
from tests.support.stack import wait_for

SLOW = 60_000


def test_a_watch_marks_and_counts_what_a_later_crawl_brings(page, system, host):
    system.crawl(serve(host, big=original(1), twin=original(2)), collection="shop")
    system.crawl(serve(host, theirs=smaller(2)), collection="train")
    page.goto("/duplicates")
    page.locator("main [name=collection]").select_option("shop")
    page.get_by_label("Look for its copies in").select_option("train")
    page.get_by_label("Keep watching").check()
    page.get_by_role("button", name="Find duplicates").click()
    expect(page.get_by_text("Watching", exact=True)).to_be_visible(timeout=SLOW)
    expect(page.locator(".group")).to_have_count(1)
    job = system.api.get("/duplicates")["jobs"][0]["id"]
    since = system.api.get(f"/duplicates/{job}/groups")["since"]

    system.crawl(serve(host, stolen=smaller(1, 240)), collection="train")
    wait_for(lambda: not system.api.get(f"/duplicates/{job}")["waiting"], 60)
    page.reload()
    expect(page.locator(".group:has(h2 .badge)")).to_contain_text("stolen.jpg")
    expect(page.locator(".group")).to_have_count(2)
    metric = f'vitrail_watch_findings_total{{against="train",collection="shop",id="{job}"}} 2.0'
    assert metric in page.request.get("/metrics").text()
    shown = system.cli("duplicates", "show", job, "--since", since)
    assert ("stolen.jpg" in shown.stdout, "theirs.jpg" in shown.stdout) == (True, False)

    page.get_by_role("link", name="New", exact=True).click()
    expect(page.locator(".group")).to_have_count(1)
    page.get_by_role("button", name="Accept").click()
    expect(page.locator(".group .badge", has_text="New")).to_have_count(0)
    page.get_by_role("button", name="Stop watching").click()
    expect(page.get_by_role("button", name="Watch for new images")).to_be_visible(timeout=SLOW)
