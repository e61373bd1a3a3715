import json

import numpy as np
from bench import appearances
from playwright.sync_api import expect
from tests.support.scenes import encoded, scene
from tests.support.stack import run_vitrail, wait_for


def test_a_photo_of_a_cover_leads_to_it(page, system, tmp_path):
    (covers := tmp_path / "covers").mkdir()
    for seed in range(3):
        (covers / f"cover-{seed}.jpg").write_bytes(encoded(scene(seed)))
    photo, _ = appearances.photographed(
        np.asarray(scene(1)), np.asarray(scene(9)), np.random.default_rng(1), 0.2
    )
    (query := tmp_path / "photo.jpg").write_bytes(appearances.saved(photo))
    server = {"VITRAIL_SERVER": system.url}
    assert not run_vitrail("add", covers, "--collection=shop", "--objects", "--wait", env=server).returncode
    assert system.api.get("/status")["objects"] == {"collections": 1, "pending": 0}
    printed = run_vitrail("search", query, "--mode=objects", env=server).stdout
    assert ("cover-1.jpg" in printed, "in the query at" in printed, len(printed.splitlines())) == (
        True,
        True,
        2,
    )

    page.goto("/?collection=shop")
    page.locator("#query-camera").set_input_files(query)
    expect(page.locator(".object")).to_contain_text(["cover-1.jpg"])
    expect(page.locator(".object .outline")).to_have_count(2)
    expect(page.locator(".tile")).to_have_count(2)
    download = page.request.get(page.locator("#downloads a", has_text="JSON").get_attribute("href"))
    assert [bool(one["appearance"]) for one in json.loads(download.text())["results"]] == [True, False, False]
    page.get_by_label("Objects", exact=True).check()
    expect(page.locator(".tile")).to_have_count(0)
    expect(page.locator(".object")).to_contain_text(["Appears in the query"])
    results = page.url

    page.goto("/?collection=shop")
    page.get_by_role("switch").click()
    page.get_by_role("button", name="Turn off").click()
    expect(page.get_by_role("switch")).not_to_be_checked()
    page.goto(results)
    expect(page.locator("#outcome")).to_contain_text("Objects are off in this collection")

    page.goto("/collections")
    page.get_by_role("switch").click()
    expect(page.get_by_role("switch")).to_be_checked()
    wait_for(lambda: not system.api.get("/status")["objects"]["pending"])
    page.goto(results)
    expect(page.locator(".object")).to_have_count(1)
