"""From the Add page to a downloaded data set."""

import shlex
import zipfile

from click.testing import CliRunner
from playwright.sync_api import expect
from tests.support.shelf import collage, saved

from vitrail_cli.main import main


def test_kept_images_are_shown_and_become_a_data_set(page, system, host, tmp_path, monkeypatch):
    host.routes |= {f"/{seed}.jpg": saved(collage(seed % 4, (900, 600))) for seed in range(5)}
    page.goto("/add")
    page.get_by_role("textbox", name="Image URLs").fill("\n".join(host.urls(range(5))))
    page.get_by_label("Keep the images").select_option("512")
    page.get_by_role("button", name="Start indexing").click()
    page.wait_for_url("**/crawls/*")
    system.wait_for_crawl(page.url.rpartition("/")[2])

    page.goto(f"/images/{system.api.get('/images')['images'][0]['id']}")
    expect(page.get_by_text("shorter side of 512 px")).to_be_visible()
    expect(page.locator("figure img").first).to_have_js_property("naturalHeight", 512)

    page.goto("/?min_width=100")
    page.locator("#export summary").click()
    page.get_by_role("link", name="Data set…").click()
    page.get_by_label("Each picture is written once").check()
    page.locator("[name=split]").fill("80/20")
    page.get_by_role("button", name="Choose the samples").click()
    expect(page.locator("#toast")).to_contain_text("add up to 100")
    page.locator("[name=split]").fill("50/25/25")
    page.get_by_role("button", name="Choose the samples").click()
    expect(page.get_by_role("heading", name="4 samples")).to_be_visible(timeout=60_000)
    with page.expect_download() as started:
        page.get_by_role("link", name="Download as zip").click()

    monkeypatch.chdir(tmp_path)
    command = shlex.split(page.locator("p.card code").inner_text())
    assert "--min-width" in command
    assert CliRunner().invoke(main, command[1:]).exit_code == 0
    with zipfile.ZipFile(started.value.path()) as archive:
        assert len(archive.namelist()) == 9
        assert all(
            archive.read(name) == (tmp_path / "dataset" / name).read_bytes() for name in archive.namelist()
        )
