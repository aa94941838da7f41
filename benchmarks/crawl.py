"""Times `embedlint crawl` on a generated local site beside a bare `requests` loop, and prints the ratio.

    python benchmarks/crawl.py
    python benchmarks/crawl.py --application URL [CRAWL FLAGS]
    python benchmarks/crawl.py --application CAPTURE.har

With `--application` it gives the CPU time of crawling a real application, and of analysing its capture.
The first form needs nginx, so that the server is not what is measured, and Linux or macOS, for a child's peak memory.
"""

import argparse
import random
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from check import Job, once, side_by_side

WORDS = ("tea", "leaf", "kettle", "steep", "green", "smoky", "harvest", "garden", "cup", "spring", "malty", "floral")
NGINX = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    types { text/html html; text/javascript js; }
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    server { listen 127.0.0.1:PORT; root site; add_header Permissions-Policy "camera=(), tools=(self)"; }
}
"""
SCRIPT = """
document.modelContext.registerTool({
  name: "search", description: "Searches the shop.", annotations: { readOnlyHint: true }, execute() {},
});
"""
BARE_LOOP = """
import sys, requests
session = requests.Session()
for number in range(int(sys.argv[2])):
    session.get(f"{sys.argv[1]}/{number}.html").raise_for_status()
"""


def page(number: int, pages: int, paragraphs: int) -> str:
    """A layout's menu and script, links to other pages, and text."""
    chance = random.Random(number)
    targets = [*range(10), *((10 * number + step) % pages for step in range(1, 11))]
    links = "".join(f'<li><a href="/{target}.html">Tea {target}</a></li>\n' for target in targets)
    text = "".join(f'<p class="text">{" ".join(chance.choices(WORDS, k=40))}</p>\n' for _ in range(paragraphs))
    head = f'<meta charset="utf-8"><title>Tea {number}</title><script src="/app.js" defer></script>'
    return f'<!doctype html>\n<html lang="en"><head>{head}</head><body><ul>{links}</ul>{text}</body></html>\n'


def wait_for(port: int, server: subprocess.Popen[bytes]) -> None:
    while server.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    sys.exit("nginx did not start")


def children_cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def cpu_of(job: Job) -> float:
    before = children_cpu()
    once(job)
    return children_cpu() - before


def cpu_seconds(*arguments: str) -> float:
    """Run embedlint, print its summary, and return the CPU time of it and its children, such as Chromium."""
    before = children_cpu()
    done = subprocess.run(["embedlint", *arguments, "--format=concise"], stdout=subprocess.PIPE, text=True)
    if done.returncode not in (0, 1):
        sys.exit(f"embedlint {arguments[0]} exited with {done.returncode}")
    print(done.stdout.splitlines()[-1])
    return children_cpu() - before


def measure_application(target: str, flags: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        capture = target if target.endswith(".har") else f"{scratch}/site.har"
        if capture != target:
            print(f"crawl, with its analysis: {cpu_seconds('crawl', target, *flags, '--save', capture):.1f} s of CPU")
        print(f"analysis of the capture: {cpu_seconds('check', capture):.1f} s of CPU (target 10 s)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pages", type=int, default=1000)
    parser.add_argument("--paragraphs", type=int, default=35, help="of 270 bytes, on each page (default: 35)")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--application", nargs=argparse.REMAINDER, metavar="URL|FILE.har", help="and flags for crawl")
    options = parser.parse_args()
    if options.application:
        measure_application(options.application[0], options.application[1:])
        return
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin") or sys.exit("nginx is not installed")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    with tempfile.TemporaryDirectory() as scratch:
        folder, url, pages = Path(scratch), f"http://127.0.0.1:{port}", str(options.pages)
        (folder / "site").mkdir()
        (folder / "nginx.conf").write_text(NGINX.replace("PORT", str(port)))
        (folder / "site" / "app.js").write_text(SCRIPT)
        for number in range(options.pages):
            size = (folder / "site" / f"{number}.html").write_text(page(number, options.pages, options.paragraphs))
        crawl = ["embedlint", "crawl", f"{url}/0.html", "--max-pages", pages]
        bare = [sys.executable, "-c", BARE_LOOP, url, pages]
        server = subprocess.Popen([nginx, "-p", scratch, "-c", "nginx.conf", "-e", "error.log"])
        try:
            wait_for(port, server)
            subprocess.run(crawl, cwd=folder, check=True)  # its summary shows that every page was read
            jobs = Job(folder, crawl), Job(folder, bare)
            ours, theirs = side_by_side(options.runs, *jobs)
            cpu_rate = statistics.median(cpu_of(jobs[1]) / cpu_of(jobs[0]) for _ in range(options.runs))
        finally:
            server.terminate()
            server.wait()
    print(f"{pages} pages of {size / 1000:.0f} kB: crawl {ours} (target 200 MB); bare requests loop {theirs}")
    print(f"rate {theirs.seconds / ours.seconds:.2f} of the bare loop's (target 0.5 at 10 kB); {cpu_rate:.2f} by CPU")


if __name__ == "__main__":
    main()
