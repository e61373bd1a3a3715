"""A list with many hosts, a long tail and a fifth of its URLs dead, beside img2dataset.

sudo python -m bench.long_tail DATA [--hosts 20000] [--urls 50000] [--peer PYTHON] [--threads 256]

It runs in a network and a mount namespace of its own, in which the only DNS server is ours. So no packet
leaves the machine, and both crawlers look names up as they do by default. It needs root and iproute2.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench import corpus, old_web
from bench.stacks import cpu_seconds, follow, fresh_stack, largest_megabytes

PHOTOS = 1000


def ours(urls, good):
    with fresh_stack() as stack:
        progress, memory = [], []

        def watch(crawl):
            progress.append((crawl["indexed"], time.perf_counter() - started))
            if len(progress) % 5 == 1:
                memory.append(largest_megabytes(stack, "worker"))

        cpu_before, started = cpu_seconds(stack), time.perf_counter()
        crawl = follow(stack, stack.api.post("/crawls", {"urls": urls}), watch, every=1)
        seconds = time.perf_counter() - started
        cpu = {part: now - cpu_before[part] for part, now in cpu_seconds(stack).items()}
        indexed = {url for (url,) in stack.sql("SELECT url FROM list_rows WHERE outcome = 'indexed'")}
        causes = stack.sql(
            """SELECT split_part(host, '-', 1), cause, count(*) FROM list_rows
               WHERE outcome <> 'indexed' GROUP BY 1, 2 ORDER BY 1, 2"""
        )
    nearly = next(at for count, at in progress if count >= 0.99 * crawl["indexed"])
    print(f"Vitrail: {len(indexed) / seconds:,.0f} images/s, {len(good - indexed):,} good images lost")
    print(f"  done after {seconds:.0f} s, 99% of the images after {nearly:.0f} s")
    print("  CPU seconds:", ", ".join(f"{part} {used:.1f}" for part, used in cpu.items()))
    print(f"  largest worker process {max(memory):.0f} MB")
    print("  failures:", ", ".join(f"{count:,} {cause} on {kind}" for kind, cause, count in causes))
    return len(indexed) / seconds


def peer(python, urls, good, threads):
    """Returns its rates with and without the hashing and indexing that follow the downloads."""
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as file:
        file.write("\n".join(urls))
        file.flush()
        command = [python, Path(__file__).with_name("peer.py"), file.name, str(threads)]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    figures = json.loads(output.splitlines()[-1])
    rate, alone = (figures["images"] / figures[seconds] for seconds in ("seconds", "fetching"))
    print(
        f"Peer, {threads} threads: {rate:,.0f} images/s, {len(good) - figures['images']:,} good images lost"
    )
    print(f"  img2dataset alone: {alone:,.0f} images/s, done after {figures['fetching']:.0f} s")
    return rate, alone


def run(arguments):
    folder, names = corpus.crops(arguments.data / "web-photos", "jpeg", PHOTOS)
    urls, good = old_web.make_list(arguments.hosts, arguments.urls)
    print(
        f"{len(urls):,} URLs on {arguments.hosts:,} hosts, {1 - len(good) / len(urls):.1%} dead", flush=True
    )
    with old_web.serving([(folder / name).read_bytes() for name in names]):
        rate = ours(urls, good)
        if arguments.peer:
            rates = (peer(arguments.peer, urls, good, threads) for threads in arguments.threads)
            whole, alone = max(rates)
            print(
                f"{rate / alone:.2f} times img2dataset alone, {rate / whole:.2f} times with hashing and index"
            )


def isolate(scratch):
    """Change the resolver's files for this namespace alone."""
    if os.readlink("/proc/self/ns/mnt") == os.readlink(f"/proc/{os.getppid()}/ns/mnt"):  # noqa: PTH115
        sys.exit("Run it without --inside.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    for name, text in {
        "resolv.conf": "nameserver 127.0.0.1\n",
        "nsswitch.conf": "hosts: files dns\n",
    }.items():
        Path(scratch, name).write_text(text)
        subprocess.run(["mount", "--bind", Path(scratch, name), f"/etc/{name}"], check=True)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--hosts", type=int, default=20_000)
    parser.add_argument("--urls", type=int, default=50_000)
    parser.add_argument("--peer", metavar="PYTHON", help="a Python that has the peer's packages")
    parser.add_argument("--threads", type=int, nargs="+", default=[256], help="the peer's, in each process")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    if not (given := parser.parse_args()).inside:
        os.execvp(
            "unshare", ["unshare", "--net", "--mount", "--propagation=private", *sys.orig_argv, "--inside"]
        )
    with tempfile.TemporaryDirectory() as scratch:
        isolate(scratch)
        run(given)
