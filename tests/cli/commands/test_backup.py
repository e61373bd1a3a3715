from tests.support.hosts import jpeg
from tests.support.servers import execute
from tests.support.stack import run_vitrail, wait_for


def searches(stack):
    query = [("image", "query.jpg", jpeg(3))]
    modes = ("similar", "copies", "coefficients")
    return [
        stack.api.upload("/search", query, {"mode": mode, "collection": "shop"})["results"] for mode in modes
    ]


def test_a_backup_restores_to_an_outside_server_with_its_unfinished_crawl(
    system, start_stack, start_host, empty_database_url, tmp_path
):
    host, slow = start_host(), start_host(delay=60)
    text = "sku,image,note\n" + "".join(f"{n},{url},é\\t{n}\n" for n, url in enumerate(host.urls(range(30))))
    crawl = system.api.post("/crawls", {"text": text, "collection": "shop", "id_column": "sku"})
    system.wait_for_crawl(crawl["id"])
    expected = searches(system)
    unfinished = system.api.post("/crawls", {"urls": slow.urls(range(40, 45))})
    wait_for(lambda: slow.asked)
    system.api.post(f"/crawls/{unfinished['id']}/pause")
    file, outside = tmp_path / "index.zip", {"VITRAIL_DATABASE_URL": empty_database_url}

    assert "Wrote 30 images" in system.cli("backup", file).stdout
    assert "Restored 30 images" in run_vitrail("restore", file, env=outside).stdout

    assert file.stat().st_mode & 0o077 == 0
    assert "already holds an index" in run_vitrail("restore", file, env=outside).stderr
    execute(empty_database_url, "UPDATE crawl_sessions SET expires_at = now()")
    restored, slow.delay = start_stack(env=outside), 0
    assert searches(restored) == expected
    assert all(expected)
    restored.api.post(f"/crawls/{unfinished['id']}/resume")
    assert restored.wait_for_crawl(unfinished["id"])["indexed"] == 5


def test_a_data_folder_needs_no_running_stack(system, host, tmp_path):
    system.crawl(host.urls(range(3)))
    system.cli("backup", tmp_path / "first.zip")
    data = f"--data={tmp_path / 'data'}"

    assert "There is no index" in run_vitrail("backup", tmp_path / "second.zip", data).stderr
    assert "Restored 3 images" in run_vitrail("restore", tmp_path / "first.zip", data).stdout
    assert "Wrote 3 images" in run_vitrail("backup", tmp_path / "second.zip", data).stdout


def test_a_damaged_backup_restores_nothing(system, host, empty_database_url, tmp_path):
    system.crawl(host.urls(range(3)))
    file = tmp_path / "index.zip"
    system.cli("backup", file)
    whole = file.read_bytes()
    inside_a_thumbnail = whole.index(b"\xff\xd8\xff") + 700

    for content in (whole[:-100], whole[:inside_a_thumbnail] + b"????" + whole[inside_a_thumbnail + 4 :]):
        file.write_bytes(content)
        result = run_vitrail("restore", file, env={"VITRAIL_DATABASE_URL": empty_database_url})
        assert "damaged" in result.stderr
        assert execute(empty_database_url, "SELECT to_regclass('images')") == [(None,)]
