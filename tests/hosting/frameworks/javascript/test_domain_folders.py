from support import run_json, write

PAGE = 'export default function Page() { return <input type="password" />; }'
MIDDLEWARE = """import { NextResponse } from "next/server";
export function middleware(request) {
  return NextResponse.rewrite(new URL(`/${request.headers.get("host")}${request.nextUrl.pathname}`, request.url));
}
"""


def test_pages_of_two_domains_may_share_a_route(tmp_path):
    pages = ["app/partners.example.com/account/page.jsx", "app/shop.example.com/account/page.jsx"]
    files = {"package.json": '{"dependencies": {"next": "15.0.0"}}', "middleware.js": MIDDLEWARE}
    mapped = run_json(write(tmp_path, files | dict.fromkeys(pages, PAGE)), "map")["pages"]
    assert sorted((page["url"], page["path"]) for page in mapped) == [("/account", page) for page in pages]
