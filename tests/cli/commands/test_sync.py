import json
import os
import pty
import shutil
import subprocess

from tests.support.hosts import jpeg
from tests.support.stack import VITRAIL
from tests.support.syncs import held


def fill(folder, seeds):
    folder.mkdir(exist_ok=True)
    for seed in seeds:
        (folder / f"{seed}.jpg").write_bytes(jpeg(seed))
    return folder


def run_sync(system, *arguments, **options):
    return system.cli("add", *arguments, "--collection=shop", "--sync", "--wait", **options)


def test_only_files_that_are_gone_leave_a_synced_folder(system, tmp_path):
    photos, disk = fill(tmp_path / "photos", range(6)), fill(tmp_path / "disk", [6])
    (photos / "link").symlink_to(disk)
    mount = fill(photos / "mount", [7])
    system.cli("add", photos, "--collection=shop", "--wait")

    (photos / "0.jpg").unlink()
    shutil.rmtree(disk)
    broken = run_sync(system, photos, "--yes")
    assert (broken.returncode, f"{photos / 'link'} leads nowhere" in broken.stderr) == (1, True)
    assert len(set(held(system))) == 8

    disk.mkdir()
    (disk / "README").write_text("Mount the disk here.")
    (mount / "7.jpg").unlink()
    (photos / "1.jpg").write_bytes(b"")
    result = run_sync(system, photos)
    assert "removed 1 URL that is no longer listed.\nIt kept 3 earlier URLs" in result.stdout
    assert {url.rpartition("/")[2] for url in held(system)} == {f"{seed}.jpg" for seed in range(1, 8)}


def test_a_folder_that_cannot_be_read_ends_the_sync(system, tmp_path):
    locked = fill(fill(tmp_path, range(3)) / "locked", [3])
    system.cli("add", tmp_path, "--collection=shop", "--wait")
    locked.chmod(0)
    # Root reads every folder unless it gives up that right.
    as_a_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    command = [*VITRAIL, "add", tmp_path, "--collection=shop", "--sync", "--yes", "--server", system.url]

    result = subprocess.run([*as_a_user, *command], capture_output=True, text=True, timeout=60)

    locked.chmod(0o700)
    assert (result.returncode, "locked cannot be read" in result.stderr) == (1, True)
    assert len(set(held(system))) == 4


def test_a_stray_image_among_shards_does_not_replace_them(system, host, tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(host.urls(range(2))))
    run_sync(system, tmp_path)

    result = run_sync(system, fill(tmp_path, [9]), "--yes")

    assert (result.returncode, "read only image files" in result.stdout, len(held(system))) == (1, True, 3)


def test_an_empty_mount_point_is_refused(system, host, tmp_path):
    system.crawl(host.urls([0]), collection="shop")
    (tmp_path / "README.txt").write_text("The disk is mounted here.\n")

    result = run_sync(system, tmp_path, "--yes")

    assert (result.returncode, "README.txt has no usable URL" in result.stderr) == (1, True)
    assert held(system) == host.urls([0])


def test_what_was_added_by_hand_goes_only_when_confirmed(system, host, tmp_path):
    listed = host.urls(range(6))
    system.crawl(listed, collection="shop")
    system.cli("add", fill(tmp_path, [10]), *host.urls([11]), "--collection=shop", "--wait")

    refused = run_sync(system, "-", input="\n".join(listed))
    assert (refused.returncode, "2 of them were added by hand" in refused.stderr) == (1, True)
    assert len(held(system)) == 8

    assert "removed 2 URLs" in run_sync(system, "-", "--yes", input="\n".join(listed)).stdout


def test_a_sync_that_needs_confirmation_fails_until_it_is_answered(system, host):
    system.crawl(host.urls(range(4)), collection="shop")
    listed = [*host.urls(range(3)), f"{host.url}/moved"]

    def answer_at_a_terminal(answer):
        ours, theirs = pty.openpty()
        os.write(ours, answer)
        command = [*VITRAIL, "add", *listed, "--collection=shop", "--sync", "--wait", "--server", system.url]
        with os.fdopen(ours), os.fdopen(theirs) as terminal:
            return subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=60)

    declined = answer_at_a_terminal(b"n\n")
    assert (declined.returncode, "The removal was declined" in declined.stdout) == (1, True)

    asked = run_sync(system, *listed, "--json")
    crawl = json.loads(asked.stdout)
    assert (asked.returncode, crawl["sync_state"], len(set(held(system)))) == (1, "needs_confirmation", 4)

    system.cli("crawls", "confirm", crawl["id"])
    shown = system.cli("crawls", "show", crawl["id"], "--wait")
    assert (shown.returncode, "removed 1 URL" in shown.stdout, held(system)) == (0, True, listed[:3])
