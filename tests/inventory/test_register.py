"""`embedlint map --format csv` and `--format html`."""

import csv
import io
from datetime import UTC, datetime, timedelta

from loopback import chromium_page
from support import commit, git, run, write

from embedlint.core.digests import written_hash

TRAP = "=1+1<img src=x onerror=alert(1)>"
SITE = {
    "nginx.conf": """\
        server {
            root /srv/public;
            add_header Permissions-Policy 'camera=(self "https://call.example" "https://ads.example"), usb=()';
            location /login { add_header Permissions-Policy "tools=()"; }
        }""",
    "public/index.html": '<iframe src="https://call.example/" allow="camera"></iframe>\n'
    '<script src="https://js.stripe.com/v3/"></script>',
    "public/login/index.html": '<input type="password">',
    ".embedlint.yaml": f"approved:\n  camera:\n    https://call.example: {TRAP}\n"
    "accepted-vendors:\n  js.stripe.com: payments\n",
}
SOON = str(datetime.now(UTC).date() + timedelta(days=9))
PIN = written_hash(b"chat()", "sha256")
CHAT = f'<script src="https://chat.example/w-1.0.0.js" crossorigin integrity="{PIN}"></script>\n'
VIDEO = '<iframe src="https://a-video.example/%d" allow="autoplay; encrypted-media; picture-in-picture"></iframe>\n'
SHOP = {
    "nginx.conf": "server { root /srv/public; add_header Permissions-Policy 'tools=()'; }",
    "public/index.html": VIDEO % 1 + VIDEO % 2 + '<iframe src="https://wallet.example/" allow="payment"></iframe>',
    "public/help/index.html": CHAT,
    "public/checkout.html": '<script src="https://js.stripe.com/v3/"></script>\n'
    f'{CHAT}<script src="/shop.js"></script>\n<script>start()</script>\n<script>start({{{{ id }}}})</script>',
    "public/shop.js": "shop()",
    ".embedlint.yaml": f"""\
        approved:
          scripts:
            https://js.stripe.com: {{reason: takes the card, owner: payments, expires: {SOON}}}
            https://chat.example: {{reason: support chat, routes: [/help/*]}}
        """,
}
# The right edge of each cell's text, compared with that of the cell and of the window.
CLIPPED_CELLS = """() => [...document.querySelectorAll("th, td")].filter((cell) => {
    const range = document.createRange();
    range.selectNodeContents(cell);
    const edge = Math.min(cell.getBoundingClientRect().right, document.documentElement.clientWidth);
    return range.getBoundingClientRect().right > edge + 1 || cell.scrollWidth > cell.clientWidth + 1;
}).map((cell) => cell.textContent)"""


def table_of(folder, *columns):
    rows = csv.DictReader(io.StringIO(run(folder, "map", "--format", "csv").out))
    return [[row[column] for column in columns] for row in rows]


def page_of(folder):
    file = folder.parent / "inventory.html"
    file.write_text(run(folder, "map", "--format", "html").out)
    return file.as_uri()


def test_the_table_says_who_gets_what_and_holds_no_formula(tmp_path):
    assert table_of(write(tmp_path, SITE), "origin", "feature", "means", "routes", "line", "approval") == [
        ["https://ads.example", "camera", "header", "/", "3", "not approved"],
        ["https://call.example", "camera", "header", "/", "3", "approved"],
        ["https://call.example", "camera", "allow", "/", "1", "approved"],
        ["https://js.stripe.com", "script", "unpinned", "/", "2", "approved"],
    ]
    assert table_of(tmp_path, "reason", "approved_at")[1] == [f"'{TRAP}", ".embedlint.yaml:3"]


def test_the_table_lists_every_script_of_a_payment_page(tmp_path):
    rows = table_of(write(tmp_path, SHOP), "routes", "url", "digest", "approval", "owner", "expires")
    assert [row[1:] for row in rows if row[0] == "/checkout.html"] == [
        ["https://chat.example/w-1.0.0.js", PIN, "not approved", "", ""],
        ["https://js.stripe.com/v3/", "", "approved", "payments", SOON],
        ["/shop.js", written_hash(b"shop()", "sha384"), "own code", "", ""],
        ["", written_hash(b"start()", "sha384"), "own code", "", ""],
        ["", "", "own code", "", ""],
    ]
    assert [row[3] for row in rows if row[0] == "/help/"] == ["approved"]
    assert (
        run(tmp_path, "map", "--format", "csv")
        .out.partition("\n")[0]
        .endswith('"approved_at","url","digest","owner","expires"')
    )


def test_a_subfolders_approval_counts_unless_the_top_file_refuses(tmp_path):
    approval = "approved: {camera: {'https://call.example': calls}, usb: {'https://call.example': keys}}"
    frame = '<iframe src="https://call.example/" allow="camera; usb"></iframe>'
    write(
        tmp_path, {".embedlint.yaml": "approved: {usb: {}}", "web/.embedlint.yaml": approval, "web/index.html": frame}
    )
    assert table_of(tmp_path, "feature", "approval") == [["camera", "approved"], ["usb", "not approved"]]


def test_the_page_opens_with_its_project_and_what_needs_a_decision(tmp_path):
    shop = commit(tmp_path / "site", SHOP)
    git(shop, "remote", "add", "origin", "https://x:hunter2@code.example/acme/shop.git")
    with chromium_page() as page:
        page.goto(page_of(shop))
        header = page.locator("header").inner_text()
        assert header.startswith("acme/shop") and "hunter2" not in page.content()
        assert f"commit {git(shop, 'rev-parse', 'HEAD')[:10]}. Written on {datetime.now(UTC).date()}" in header
        decisions = [" ".join(text.split()) for text in page.locator("section").first.locator("tr").all_inner_texts()]
        assert decisions[1:4] == [
            "not approved chat.example script on payment pages",
            f"expires soon js.stripe.com script on payment pages (owner: payments, until {SOON})",
            "not reviewed wallet.example payment",
        ]
        partners = page.locator("#partners tbody th").all_inner_texts()
        assert partners == ["chat.example", "js.stripe.com", "wallet.example", "a-video.example"]
        video = page.locator("#partners tbody tr").last
        assert "index.html:2" not in video.inner_text()
        video.get_by_text("Details").click()
        assert "index.html:2" in video.inner_text()
        assert page.locator("#sensitive tbody tr").count() == 5

        page.goto(page_of(write(shop, {"public/help/index.html": "<p>Help</p>"})))
        assert "with uncommitted changes" in page.locator("header").inner_text()


def test_no_column_is_clipped_on_a_laptop_on_a_phone_or_in_print(tmp_path):
    long_name, features = "a" * 60, "accelerometer autoplay camera geolocation hid microphone midi payment serial usb"
    policy = ", ".join(f'{feature}=(self "https://{long_name}.{long_name}.example")' for feature in features.split())
    files = SHOP | {
        "nginx.conf": f"server {{ root /srv/public; add_header Permissions-Policy '{policy}'; }}",
        f"public/{long_name}/{long_name}/checkout.html": f'<script src="https://t.example/{long_name * 4}"></script>'
        '<iframe src="{{ unknown }}"></iframe><form toolname="pay" tooldescription="Pays."><button>Pay</button></form>',
        ".embedlint.yaml": f"approved:\n scripts:\n  https://t.example: {{reason: {long_name}, owner: {long_name}}}",
    }
    with chromium_page() as page:
        page.goto(page_of(write(tmp_path / "site", files)))
        page.evaluate("document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
        assert page.locator("section:has(table)").count() == page.locator("section").count()
        for width, medium in ((1280, "screen"), (390, "screen"), (700, "print")):
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(media=medium)
            assert page.evaluate(CLIPPED_CELLS) == [], width
            assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_page_can_be_filtered_followed_and_printed_offline(tmp_path):
    pages = {f"public/p{number}.html": "<p>Page</p>" for number in range(2000)}
    address = page_of(write(tmp_path / "site", {**SITE, **pages}))
    with chromium_page() as page:
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(address)
        assert page.locator("#routes tbody tr").count() == 2
        assert TRAP in page.locator("#partners").inner_text() and not page.locator("img").count()

        page.locator("nav a").last.focus()
        page.keyboard.press("Tab")
        page.keyboard.type("p1999")
        assert page.locator("#routes tbody tr:visible").count() == 1
        assert "/p1999.html" in page.locator("#routes tbody").inner_text()
        page.locator("#filter").fill("login")
        page.locator("#routes tbody tr:visible a").first.focus()
        page.keyboard.press("Enter")
        assert 'add_header Permissions-Policy "tools=()"' in page.locator("tr:has(:target)").inner_text()

        assert page.pdf().startswith(b"%PDF")
        assert page.locator("details:not([open])").count() == 0
        assert (requests, complaints) == ([address], [])
