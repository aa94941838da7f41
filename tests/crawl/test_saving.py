import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from loopback import script
from support import run

from embedlint.crawl import har_writer


def test_an_interrupted_save_keeps_the_earlier_file(serve, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    site = serve({"/": "<p>Hello</p>"})
    run(tmp_path, "crawl", site.url, "--save=site.har")
    saved = (tmp_path / "site.har").read_bytes()
    monkeypatch.setattr(har_writer, "_entry", interrupt)
    assert run(tmp_path, "crawl", site.url, "--save=site.har").status == 130
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"site.har": saved}


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")
def test_a_crawl_can_be_saved_to_a_pipe(serve, tmp_path):
    reading, writing = os.pipe()
    with open(reading) as pipe, ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read)
        site = serve({"/": '<script src="/a.js"></script>', "/a.js": script("a()")})
        run(tmp_path, "crawl", site.url, f"--save=/dev/fd/{writing}")
        os.close(writing)
        assert len(json.loads(received.result())["log"]["entries"]) == 2
