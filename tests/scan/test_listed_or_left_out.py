"""What a report lists, lists only once, or leaves out."""

from support import run_json, write

LOCATION = 'location = /{0}.html {{ add_header Permissions-Policy "geolocation=(), {1}=()"; }}\n'


def test_a_call_that_two_policies_refuse_is_one_finding(tmp_path):
    page = b'<!doctype html><script src="/nearby.js"></script>'
    locations = LOCATION.format("a", "camera") + LOCATION.format("b", "usb")
    files = {
        "nginx.conf": f"server {{\nroot /srv/public;\n{locations}}}\n".encode(),
        "public/a.html": page,
        "public/b.html": page,
        "public/nearby.js": b"navigator.geolocation.getCurrentPosition(console.log);",
    }
    [finding] = run_json(write(tmp_path, files), "check")["findings"]
    assert finding["routes"] == ["/a.html", "/b.html"]
    assert [place["line"] for place in finding["related"]] == [3, 4]


def test_a_binary_file_is_listed_unless_its_name_says_what_it_is(tmp_path):
    names = ("templates/award.psd", "model.blend", "page.html", "templates/page.twig", "public/_headers")
    report = run_json(write(tmp_path, dict.fromkeys(names, b"8BPS\0\1" + bytes(200))), "check")
    assert sorted(item["path"] for item in report["unchecked"] if "UTF-8" in item["reason"]) == sorted(names[2:])


def test_a_long_script_under_the_banner_of_the_server_code_is_no_library(tmp_path):
    def script(title):
        body = "".join(f"var setting{number} = {number};\n" for number in range(1500))
        return (
            f"/**\n * {title}\n * @license MIT\n */\n{body}navigator.geolocation.getCurrentPosition(show);\n".encode()
        )

    files = {
        "index.php": b"<?php\n/** Acme Content Management System */\nheader('Permissions-Policy: geolocation=()');\n"
        b'?><!doctype html><script src="/main.js"></script><script src="/maps.js"></script>',
        "main.js": script("Acme Content Management System"),
        "maps.js": script("A library for interactive maps"),
    }
    [finding] = run_json(write(tmp_path, files), "check")["findings"]
    assert (finding["path"], finding["related"][-1]["path"]) == ("main.js", "index.php")
