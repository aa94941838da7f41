"""`embedlint map`."""

import json
import os
from pathlib import Path

import pytest
from loopback import chromium_page
from support import REPOSITORY, needs, run, run_json, write

EXAMPLES = REPOSITORY / "examples"


def support_page(name, *flags):
    pages = run_json(EXAMPLES / name, "map", *flags)["pages"]
    return next(page for page in pages if page["url"] == "https://shop.example/support.html")


def test_json_has_the_frame_tree_and_what_each_frame_gets():
    page = support_page("fixed", "--feature=camera")
    (frame,) = page["frames"]
    assert (page["allowed"], page["discovers"]) == ({"tools": True, "camera": False}, ["get_order_status"])
    assert (frame["loads"], frame["registers"]) == (True, ["get_order_status", "refund_order"])
    assert support_page("faulty")["frames"][0]["allowed"] == {"tools": False}


def test_json_lists_tools_and_scripts_with_their_places():
    surface = run_json(EXAMPLES / "faulty", "map")
    assert surface["tools"][1] == {
        "name": "refund_order",
        "path": "chat/tools.js",
        "line": 19,
        "annotations": {"consequentialHint": True},
        "exposed_to": ["https://shop.example"],
    }
    assert [(each["path"], each["status"]) for each in surface["scripts"]] == [("shop/index.html", "unpinned")]


@pytest.mark.parametrize(
    ("allow", "exposed_to", "from_origins", "verdict"),
    [
        ("tools", "https://shop.example", "https://chat.example", "the page can call it"),
        ("", "https://shop.example", "https://chat.example", "does not register: "),
        ("tools", "https://other.example", "https://chat.example", "the page cannot call it: .*`exposedTo`"),
        ("tools", "https://shop.example", "https://other.example", "the page cannot call it: .*`fromOrigins`"),
    ],
)
def test_text_says_who_can_call_a_tool_or_which_gate_is_shut(tmp_path, allow, exposed_to, from_origins, verdict):
    files = {
        ".embedlint.yaml": "sites: [{origin: https://shop.example, folder: shop, root: shop, headers: {/*: {A: b}}},"
        " {origin: https://chat.example, folder: chat, root: chat, headers: {/*: {A: b}}}]",
        "shop/index.html": f"""<iframe src="https://chat.example/" allow="{allow}"></iframe>
            <script>document.modelContext.getTools({{fromOrigins: ["{from_origins}"]}})</script>""",
        "chat/index.html": f"""<script>document.modelContext.registerTool(
            {{name: "look", description: "Looks.", execute() {{}}}}, {{exposedTo: ["{exposed_to}"]}})</script>""",
    }
    pytest.LineMatcher(run(write(tmp_path, files), "map", "shop").out.splitlines()).re_match_lines([f" +{verdict}"])


def test_the_manual_shows_real_output():
    command = "map examples/fixed/shop/support.html"
    output = run(REPOSITORY, *command.split()).out
    assert f"$ embedlint {command}\n{output}```" in (REPOSITORY / "docs" / "commands.md").read_text("utf-8")


def test_an_unknown_feature_exits_2():
    result = run(EXAMPLES / "fixed", "map", "--feature=camra")
    assert (result.status, "did you mean `camera`" in result.err) == (2, True)


def test_mermaid_draws_it_and_shows_odd_names_as_they_are(tmp_path):
    library = Path(os.environ.get("NODE_PATH", ""), "mermaid/dist/mermaid.min.js")
    needs(library.exists(), "the npm package mermaid on NODE_PATH")
    names = ['a"] --> b', "<img src=x>", "**b** `c` _d_", "%%{init}%% #35; &lt;", "1. x", "$$x$$ fa:fa-car"]
    tools = (f"{{name: {json.dumps(name)}, description: 'x', execute() {{}}}}" for name in names)
    calls = "".join(f"document.modelContext.registerTool({tool});" for tool in tools)
    write(tmp_path, {"index.html": f"<!doctype html><script>{calls}</script>"})
    draw = "async (text) => { document.body.innerHTML = (await mermaid.render('m' + text.length, text)).svg }"
    with chromium_page() as page:
        page.add_script_tag(path=library)
        for folder, labels in (
            (tmp_path, [*names[:-1], "$ $x$ $ fa: fa-car"]),
            (EXAMPLES / "fixed", ["refund_order", "can call"]),
        ):
            page.evaluate(draw, run(folder, "map", "--format=mermaid").out)
            assert set(labels) <= set("\n".join(page.locator("svg span").all_inner_texts()).splitlines())
