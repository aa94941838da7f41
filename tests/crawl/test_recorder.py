"""`embedlint record`, with both of Playwright's test runners. Their tests know nothing of it."""

import json
import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from loopback import needs_chromium, reply, script
from support import needs, run, run_json, write

SESSION, CSRF = "s3ss-Zp81xq77", "AbC123xyzQQ991"
APPLICATION = """
document.querySelector("button").onclick = async () => {
  const plan = await (await fetch("/plan", {method: "POST"})).json();
  history.pushState(0, "", "/checkout");
  document.modelContext.registerTool({...plan.tool, execute() {}});
  const frame = Object.assign(document.createElement("iframe"), plan.frame, {onload: () => document.title = "Paid"});
  document.body.append(frame);
  navigator[plan.feature].getCurrentPosition(() => {});
};"""
FLAGS = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def node_runner(folder, url, launch):
    modules = Path(os.environ.get("NODE_PATH", "").split(os.pathsep)[0])
    runner = modules / "@playwright" / "test" / "cli.js"
    needs(shutil.which("node") and runner.exists(), "@playwright/test")
    options = {"executablePath": launch["executable_path"], "args": FLAGS}
    config = {"workers": 1, "reporter": "line", "use": {"baseURL": url, "launchOptions": options}}
    test = """
        const { test, expect } = require("@playwright/test");
        test("pays", async ({ page }) => {
          await page.goto("/");
          await page.click("button");
          await expect(page).toHaveTitle("Paid");
        });
        test("helps", async ({ browser }) => { await (await browser.newPage()).goto("/help") });"""
    write(folder, {"playwright.config.js": f"module.exports = {json.dumps(config)}", "shop.spec.js": test})
    return ["node", runner, "test"]


def pytest_runner(folder, url, launch):
    needs(find_spec("pytest_playwright"), "pytest-playwright")
    conftest = f"""
        import pytest

        @pytest.fixture(scope="session")
        def browser_type_launch_args():
            return {launch!r}"""
    test = f"""
        from playwright.sync_api import expect

        def test_pays(page):
            page.goto("/")
            page.click("button")
            expect(page).to_have_title("Paid")

        def test_helps(browser):
            browser.new_page().goto("{url}/help")"""
    write(folder, {"conftest.py": conftest, "test_shop.py": test})
    return [sys.executable, "-m", "pytest", "-q", f"--base-url={url}"]


def async_pytest_runner(folder, url, launch):
    test = f"""
        import asyncio
        from playwright.async_api import async_playwright, expect

        async def shop():
            async with async_playwright() as playwright:
                browser = await playwright.chromium.launch(**{launch!r})
                page = await (await browser.new_context()).new_page()
                await page.goto("{url}/")
                await page.click("button")
                await expect(page).to_have_title("Paid")
                await (await browser.new_page(record_har_path="own.har")).goto("{url}/help")
                await browser.close()

        def test_shop():
            asyncio.run(shop())"""
    write(folder, {"test_shop.py": test})
    return [sys.executable, "-m", "pytest", "-q"]


@pytest.mark.parametrize("runner", [node_runner, pytest_runner, async_pytest_runner])
def test_what_the_tests_reach_is_judged(serve, tmp_path, runner):
    launch = {"executable_path": needs_chromium(), "args": FLAGS}
    chat = serve({"/": "Chat"})
    plan = {"tool": {"name": "get_total", "description": "Gives the total."}, "feature": "geolocation"}
    plan["frame"] = {"src": f"{chat.url}/", "allow": "tools"}
    headers = {"Permissions-Policy": "tools=(self), geolocation=()", "Set-Cookie": f"sid={SESSION}"}
    home = f'<p data-state="{CSRF}">Ann Smith</p><button>Pay</button><script src="/app.js" id="{SESSION}"></script>'
    routes = {"/": reply(home, headers=headers), "/app.js": script(APPLICATION), "/help": "Help"}
    site = serve({**routes, "/plan": reply(json.dumps(plan), kind="application/json")})

    result = run(tmp_path, "record", "--save=tests.har", "--", *runner(tmp_path, site.url, launch))
    assert (result.status, result.err) == (0, "embedlint: saved 2 documents in tests.har\n")
    saved = (tmp_path / "tests.har").read_text()
    assert [text for text in (SESSION, CSRF, "Smith") if text in saved] == []
    report = run_json(tmp_path, "check", "tests.har")
    found = {(each["rule"], each["path"].removeprefix(site.url), each["line"]) for each in report["findings"]}
    assert found == {
        ("sensitive-route", "/", 1),
        ("blocked-delegation", "/app.js", 6),
        ("blocked-feature", "/app.js", 8),
    }
    assert {route for each in report["findings"] for route in each["routes"]} == {f"{site.url}/checkout"}
    assert "get_total" in [tool["name"] for tool in run_json(tmp_path, "map", "tests.har")["tools"]]


@pytest.mark.parametrize(("code", "status"), [("pass", 2), ("raise SystemExit(3)", 3)])
def test_a_command_that_opens_no_page_saves_nothing(tmp_path, code, status):
    result = run(tmp_path, "record", "--", sys.executable, "-c", code)
    assert (result.status, "opened no page" in result.err, list(tmp_path.iterdir())) == (status, True, [])


def test_a_missing_program_is_named(tmp_path):
    result = run(tmp_path, "record", "--", "no-such-runner")
    assert (result.status, "no program `no-such-runner`" in result.err) == (2, True)
