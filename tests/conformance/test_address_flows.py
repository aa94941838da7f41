"""The ways in which an address gets from where it is written to a request or an element."""

import pytest
from support import run_json, write

ADDRESS = "https://far.example"
HEADERS = "/*\n  Content-Security-Policy: default-src 'self' 'unsafe-inline'\n"

IN_CODE = [
    'enum Hosts { Geo = "ADDRESS" }\nfetch(Hosts.Geo);',
    'class Api { constructor(base) { this.base = base; } me() { fetch(this.base); } }\nnew Api("ADDRESS").me();',
    'class Api { constructor(private base = "ADDRESS") {} me() { fetch(this.base); } }\nnew Api().me();',
    'fetch(["ADDRESS", id].join("/"));',
    'fetch("ADDRESS/".concat(id));',
    "fetch(encodeURI(`ADDRESS/${query}`));",
    'const url = new URL("ADDRESS/find");\nfetch(url.toString());',
    'import { computed } from "vue";\nconst url = computed(() => "ADDRESS");\nfetch(url.value);',
    'import maplibre from "maplibre-gl";\nnew maplibre.Map({ style: "ADDRESS/style.json" });',
    'Icon.Default.mergeOptions({ shadowUrl: "ADDRESS/shadow.png" });',
    'pdfjs.GlobalWorkerOptions.workerSrc = "ADDRESS/worker.js";',
    'audioRef.current.src = "ADDRESS/stream";',
    '$("#cover").attr("src", "ADDRESS/cover.png");',
    'import styled from "styled-components";\nconst Hero = styled.img``;\nrender(<Hero src="ADDRESS/a" />);',
    'const photo = "ADDRESS/a";\nrender(<p style={{ backgroundImage: `url(${photo})` }} />);',
    'render(<source srcSet="ADDRESS/a.webp 2x" />);',
    'show({ dark: "ADDRESS/dark/{z}/{x}/{y}.png" });',
]
NOT_IN_CODE = [
    'render(<a href="ADDRESS/a.png" />);',
    'import { Image } from "@react-pdf/renderer";\nrender(<Image src="ADDRESS/a.png" />);',
    'player.src = "ADDRESS/watch";',
    'fetch(import.meta.env.DEV ? "ADDRESS" : "/api");',
]
IN_MARKUP = [
    '<img srcset="ADDRESS/a.png 2x">',
    '<img data-src="ADDRESS/a.png">',
    """<img src="{{ photo|default:'ADDRESS/a' }}">""",
    '<img src="{% if photo %}{{ photo }}{% else %}ADDRESS/a{% endif %}">',
    '<p style="background: url(ADDRESS/a.png)">',
]
NOT_IN_MARKUP = ["""<img src="{{ through_proxy('ADDRESS/a') }}">""", '<link rel="preconnect" href="ADDRESS">']


def is_refused(folder, code="", page="", source=ADDRESS):
    files = {
        "package.json": '{"dependencies": {"vite": "7"}}',
        "public/_headers": HEADERS,
        "index.html": f'<!doctype html><script type="module" src="/main.tsx"></script>{page}',
        "main.tsx": code,
    }
    report = run_json(write(folder, {path: text.replace("ADDRESS", ADDRESS) for path, text in files.items()}), "check")
    return any(f"does not allow {source}" in finding["message"] for finding in report["findings"])


@pytest.mark.parametrize("code", [*IN_CODE, *NOT_IN_CODE])
def test_code(tmp_path, code):
    assert is_refused(tmp_path, code) == (code in IN_CODE)


@pytest.mark.parametrize("page", [*IN_MARKUP, *NOT_IN_MARKUP])
def test_markup(tmp_path, page):
    assert is_refused(tmp_path, page=page) == (page in IN_MARKUP)


@pytest.mark.parametrize(
    ("code", "is_shown"),
    [
        ('store.add({ type: "image/png", preview: URL.createObjectURL(file) });', True),
        ("store.setAudioUrl(URL.createObjectURL(recording));", True),
        ('store.add({ type: "application/pdf", preview: URL.createObjectURL(file) });', False),
        ("const imageUrl = URL.createObjectURL(chart);\nlink.href = imageUrl;", False),
    ],
)
def test_object_url_that_is_known_by_its_name(tmp_path, code, is_shown):
    assert is_refused(tmp_path, code, source="blob:") == is_shown
