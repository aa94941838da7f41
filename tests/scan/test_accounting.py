"""Every way of writing a frame, script, feature call or field ends in a finding, an unchecked item or a reason."""

import pytest
from support import run, run_json, write

SITE = {
    "vercel.json": """{"headers": [{"source": "/(.*)", "headers": [
        {"key": "Permissions-Policy", "value": "camera=(), microphone=(), geolocation=(self)"},
        {"key": "Content-Security-Policy", "value": "frame-src 'self' https://call.example"}]}]}""",
    "index.html": "<!doctype html><h1>Home</h1>",
}
CALL = "https://call.example/room"
ASKS = f'src="{CALL}" allow="camera"'
ESCAPED = ASKS.replace('"', '\\"')
CHART = "https://cdn.example/chart@4.4.1/chart.js"
CAMERA = "navigator.mediaDevices.getUserMedia({ video: true })"
LOAD = f"const s = document.createElement('script'); s.src = '{CHART}'; document.head.append(s);"
STYLED = "import styled from 'styled-components';"


def check(folder, files):
    return run_json(write(folder, {**SITE, **files}), "check", "--pedantic")


def found(report, rule):
    return [finding for finding in report["findings"] if finding["rule"] == rule]


def render(element, before=""):
    return {"src/Help.tsx": f"{before}\nexport default function Help(props) {{ return {element}; }}"}


FRAMES = {
    "styled with a type": render(f"<Panel {ASKS} />", f"{STYLED} const Panel = styled.iframe<{{ $a: 1 }}>`top: 0`;"),
    "styled by a call": render(f"<Panel {ASKS} />", f"{STYLED} const Panel = styled('iframe')({{ top: 0 }});"),
    "styled with fixed attributes": render(
        f"<Panel src='{CALL}' />", f"{STYLED} const Panel = styled.iframe.attrs({{ allow: 'camera' }})``;"
    ),
    "styled in another file": {
        "src/styles.ts": f"{STYLED} export const Panel = styled.iframe``;",
        **render(f"<S.Panel {ASKS} />", "import * as S from './styles';"),
    },
    "animated": render(f"<animated.iframe {ASKS} />", "import { animated } from '@react-spring/web';"),
    "MUI": render(f"<CardMedia component='iframe' {ASKS} />", "import { CardMedia } from '@mui/material';"),
    "a tag in a variable": render(f"<Tag {ASKS} />", "const Tag = 'iframe';"),
    "a package's component": render(f"<Frame url='{CALL}' allow='camera' />", "import Frame from 'react-iframe';"),
    "own polymorphic component": render(
        f"<Box as='iframe' {ASKS} />", "const Box = ({ as: T, ...p }) => <T {...p} />;"
    ),
    "Vue": {"src/Help.vue": f"<template><Motion as='iframe' {ASKS} /></template>"},
    "Vue's fall-through": {"src/Help.vue": f"<template><LazyEmbed {ASKS} /></template>"},
    "Svelte": {"src/Help.svelte": f'<svelte:element this="iframe" {ASKS} />'},
    "Go": {"main.go": f'func page() {{ fmt.Fprintf(w, `<iframe src="{CALL}/%s" allow="camera"></iframe>`, id) }}'},
    "Java": {"Page.java": f'String s = "<iframe src=\\"{CALL}/" + id + "\\" "\n + "allow=\\"camera\\"></iframe>";'},
    "C#": {"Page.cs": f'var s = $@"<iframe src=""{CALL}/{{id}}"" allow=""camera""></iframe>";'},
    "Python": {"app.py": "HOST = 'https://call.example'\npage = f'<iframe src=\"{HOST}/a\" allow=\"camera\">'"},
    "Ruby": {"helper.rb": f'def call = "<iframe {ESCAPED} title=\\"#{{name}}\\"></iframe>".html_safe'},
    "Rust": {"src/page.rs": f"view! {{ <iframe {ASKS} on:load=move |_| done()></iframe> }}"},
    "Dioxus": {"ui.rs": f'rsx! {{ iframe {{\n src: "{CALL}",\n allow: "camera" }} }}'},
    "Hiccup": {"ui.clj": f'[:iframe {{:src "{CALL}"\n :allow "camera"}}]'},
    "Dash": {"app.py": f"html.Iframe(\n src='{CALL}',\n allow='camera')"},
    "a Rails helper": {"a.html.erb": f'<%= content_tag :iframe, nil, src: "{CALL}/#{{id}}",\n allow: "camera" %>'},
    "Kotlin": {"Page.kt": f'iframe {{\n src = "{CALL}"\n attributes["allow"] = "camera"\n}}'},
    "jQuery's options": {"a.js": f"$('<iframe>', {{ src: '{CALL}', allow: 'camera' }}).appendTo('body')"},
    "jQuery's chain": {"a.js": f"$('<iframe></iframe>').attr('src', '{CALL}').attr('allow', 'camera')"},
    "a Blade component": {"a.blade.php": f"<x-embed {ASKS} />"},
    "a PHP class": {"Embed.php": f"<?php\nclass Embed {{ function html() {{ return '<iframe {ASKS}></iframe>'; }} }}"},
    "Express": {"server.js": f"app.get('/', (req, res) => res.send(`<iframe {ASKS}></iframe>`))"},
    "a Markdown renderer": {"src/embed.ts": f"export const toHtml = () => `<iframe {ASKS}></iframe>`"},
    "a post": {"posts/call.md": f"---\ntitle: Call\n---\n<iframe {ASKS}></iframe>"},
    "a template that a script clones": {"a.html": f"<template id=call><iframe {ASKS}></iframe></template>"},
    "an unknown address": render("<iframe src={props.url} allow='geolocation' />"),
}


@pytest.mark.parametrize("case", FRAMES)
def test_a_refused_frame_is_reported_once(tmp_path, case):
    (finding,) = found(check(tmp_path, FRAMES[case]), "blocked-delegation")
    assert finding["severity"] != "note"


def test_markup_in_a_string_is_only_presumed(tmp_path):
    report = check(tmp_path, {"app.py": f"PAGE = '<html><script src=\"{CHART}\"></script>'"})
    (finding,) = found(report, "unpinned-script")
    assert (finding["severity"], finding["line"]) == ("warning", 1)
    assert "presuming that this markup is sent in a page" in finding["message"]


OTHER = "https://video.example/1"
STATE = "import { useState, useEffect } from 'react';"
ADDRESSES = {
    "state": render(
        "<Player />",
        f"{STATE} function Player() {{ const [a, put] = useState(''); "
        f"return <p onClick={{() => put(`{OTHER}/${{id}}`)}}>{{a ? <iframe src={{a}} /> : null}}</p> }}",
    ),
    "an object in state": render(
        "<Player />",
        f"{STATE} function Player() {{ const [tour, setTour] = useState(); "
        f"return <p onClick={{() => setTour({{ url: '{OTHER}' }})}}><iframe src={{tour?.url}} /></p> }}",
    ),
    "a class's state": {
        "A.jsx": "export default class A extends Component { state = { url: '' }; "
        f"open() {{ this.setState({{ url: '{OTHER}' }}) }} render() {{ return <iframe src={{this.state.url}} /> }} }}"
    },
    "a reactive object": {
        "A.vue": f"<script setup>const a = reactive({{ url: '' }}); function go() {{ a.url = '{OTHER}' }}</script>"
        '<template><iframe :src="a.url" /></template>'
    },
    "a loop in Jinja": {
        "a.html": f"{{% set all = ['{CALL}', '{OTHER}'] %}}"
        '{% for url in all %}<iframe src="{{ url }}"></iframe>{% endfor %}'
    },
    "a Vue ref": {
        "A.vue": "<script setup>const a = ref(''); function show(b) { a.value = URL.createObjectURL(b) }</script>"
        '<template><iframe :src="a" /></template>'
    },
    "a Svelte variable": {
        "A.svelte": f"<script>let a; function go() {{ a = '{OTHER}' }}</script><iframe src={{a}}></iframe>"
    },
    "Vue's options": {
        "A.vue": '<template><iframe :src="a" /></template>'
        "<script>export default { methods: { show(b) { this.a = URL.createObjectURL(b) } } }</script>"
    },
    "the environment in Ruby": {".env": f"TOUR={OTHER}", "a.html.erb": "<iframe src=\"<%= ENV['TOUR'] %>\"></iframe>"},
    "a list in Vue": {
        "A.vue": f"<script setup>const all = [{{ url: '{CALL}' }}, {{ url: '{OTHER}' }}]</script>"
        '<template><p v-for="(one, i) in all"><iframe :src="one.url" /></p></template>'
    },
    "a list in Svelte": {
        "A.svelte": f"<script>const all = [{{ url: '{OTHER}' }}]</script>"
        "{#each all as { url }}<iframe src={url}></iframe>{/each}"
    },
    "a list in JSX": render("all.map((url) => <iframe src={url} />)", f"const all = ['{CALL}', '{OTHER}'];"),
    "Vite's environment": {".env": f"VITE_TOUR={OTHER}", **render("<iframe src={import.meta.env.VITE_TOUR} />")},
    "a wrapped environment": {
        ".env": "TOUR_URL=http://localhost:3000",
        ".env.production": f"export TOUR_URL='{OTHER}'",
        **render("<iframe src={`${env.TOUR_URL}/a`} />", "import { env } from '@shop/env';"),
    },
    "the environment in HTML": {".env": f"VITE_TOUR={OTHER}", "a.html": '<iframe src="%VITE_TOUR%"></iframe>'},
}


@pytest.mark.parametrize("case", ADDRESSES)
def test_an_address_is_followed(tmp_path, case):
    assert len(found(check(tmp_path, ADDRESSES[case]), "blocked-frame")) == 1


def test_an_environment_file_gives_only_a_presumed_origin(tmp_path):
    files = {
        ".env.production": "API_KEY=hunter2\nCHAT_URL=https://me:hunter3@chat.example/hunter4.js?key=hunter5",
        **render("<script src={process.env.CHAT_URL} data-key={process.env.API_KEY} />"),
    }
    (finding,) = found(check(tmp_path, files), "unpinned-script")
    assert finding["severity"] == "warning"
    assert "hunter" not in run(tmp_path, "check", "--pedantic", "-v").out + run(tmp_path, "map", "--verbose").out


DEVELOPMENT = {
    "a list of hosts": {"a.js": f"if (['localhost', '127.0.0.1'].includes(location.hostname)) {{ {LOAD} }}"},
    "a pattern": {"a.js": f"const here = /^(localhost|127\\.)/.test(window.location.host); if (here) {{ {LOAD} }}"},
    "an early return": {"a.js": f"(() => {{ if (location.hostname !== 'localhost') return; {LOAD} }})()"},
    "a function": {"a.js": f"function add() {{ {LOAD} }}\nif (process.env.NODE_ENV === 'development') add()"},
    "a loader": {
        "a.js": "function add(u) { const s = document.createElement('script'); s.src = u }\n"
        f"location.hostname.endsWith('.local') && add('{CHART}')"
    },
    "indexOf": {"a.js": f"if (location.host.indexOf('localhost') !== -1) {{ {LOAD} }}"},
    "a module": {"src/overlay.js": LOAD, "src/main.js": "if (import.meta.env.DEV) import('./overlay.js')"},
    "a component": {
        "src/Overlay.tsx": f"export const Overlay = () => <script src='{CHART}' />",
        **render("process.env.NODE_ENV !== 'production' && <Overlay />", "import { Overlay } from './Overlay';"),
    },
    "Django": {"templates/a.html": f'{{% if debug %}}<script src="{CHART}"></script>{{% endif %}}'},
    "Rails": {"a.html.erb": f'<% if Rails.env.development? %><script src="{CHART}"></script><% end %>'},
    "Blade": {"a.blade.php": f"@env('local')\n<script src=\"{CHART}\"></script>\n@endenv"},
    "Hugo": {"layouts/a.html": f'{{{{ if hugo.IsServer }}}}<script src="{CHART}"></script>{{{{ end }}}}'},
    "Razor": {"a.cshtml": f'<environment include="Development"><script src="{CHART}"></script></environment>'},
}
PRODUCTION = {
    "the other branch": {"a.js": f"if (location.hostname === 'localhost') {{}} else {{ {LOAD} }}"},
    "one of two hosts": {"a.js": f"if (['localhost', 'shop.example'].includes(location.hostname)) {{ {LOAD} }}"},
    "a module that is also imported": {
        "src/overlay.js": LOAD,
        "src/main.js": "if (import.meta.env.DEV) import('./overlay.js')",
        "src/other.js": "import './overlay.js'",
    },
    "Rails' inline script": {"a.html.slim": f"= javascript_tag nonce: true do\n  | {LOAD}\n  | start();\n"},
    "either test": {"a.js": f"if (location.hostname === 'localhost' || window.debug) {{ {LOAD} }}"},
    "another caller": {"a.js": f"function add() {{ {LOAD} }}\nif (location.host === 'localhost') add(); onload = add"},
    "a template's other branch": {
        "a.html": f'{{% if debug %}}{{% else %}}<script src="{CHART}"></script>{{% endif %}}'
    },
    "a template's other test": {"a.html": f'{{% if debug or staff %}}<script src="{CHART}"></script>{{% endif %}}'},
}


def outcomes(folder, files):
    candidates = run_json(write(folder, {**SITE, **files}), "map", "--verbose")["candidates"]
    return {(each["state"], each["reason"]) for each in candidates if each["kind"] != "header"}


@pytest.mark.parametrize("case", DEVELOPMENT)
def test_code_for_developers_is_excluded(tmp_path, case):
    assert ("excluded", "it runs only on a developer's machine") in outcomes(tmp_path, DEVELOPMENT[case])
    report = check(tmp_path, DEVELOPMENT[case])
    assert found(report, "unpinned-script") == []


@pytest.mark.parametrize("case", PRODUCTION)
def test_code_that_visitors_may_get_is_reported(tmp_path, case):
    assert len(found(check(tmp_path, PRODUCTION[case]), "unpinned-script")) == 1


EXCLUDED = {
    "it is in a comment": {"a.py": f"# <iframe {ASKS}>", "a.js": f"// {CAMERA}", "a.html": f"<!-- <iframe {ASKS}> -->"},
    "it is a sample that is shown or copied": render("<pre>{tag}</pre>", f"const tag = `<iframe {ASKS}>`;"),
    "it is a call in another language than JavaScript": {"a.dart": "await Geolocator.getCurrentPosition();"},
    "it is in code that nothing uses": {"a.js": f"export function scan() {{ {CAMERA} }}"},
    "it is a source in a Content Security Policy": {"conf.py": f"SCRIPT_SRC = [\n'self',\n'{CHART}']"},
    "it is given no address": {"a.js": "const f = document.createElement('iframe'); document.body.append(f)"},
    "it is in the repository's own notes": {"README.md": f"<iframe {ASKS}></iframe>"},
    "its path is that of a test, of build output or of other people's code": {"tests/a.js": CAMERA},
}


@pytest.mark.parametrize("reason", EXCLUDED)
def test_an_exclusion_has_its_reason(tmp_path, reason):
    assert outcomes(tmp_path, EXCLUDED[reason]) == {("excluded", reason)}
    assert reason in run(tmp_path, "map", "--verbose").out


UNCHECKED = {
    "an allow on its own": {"embeds.py": "OPTIONS = {'allow': 'camera; microphone'}"},
    "a script's address in a setting": {"mkdocs.yml": f"extra_javascript:\n  - {CHART}\n"},
    "an SDK that is imported for its effect": {"a.js": "import '@stripe/stripe-js'"},
    "Markdown that may be included": {"parts/call.md": f"<iframe {ASKS}></iframe>"},
    "a file past the limit": {"a.py": "# <iframe src=a>\n" * 1_001},
    "unknown constraints": {"a.js": "navigator.mediaDevices.getUserMedia(window.wanted)"},
    "a script that looks built": {
        "a.js": f"{LOAD}\n//# sourceMappingURL=a.js.map",
        "a.html": "<script src=a.js></script>",
    },
}


@pytest.mark.parametrize("case", UNCHECKED)
def test_what_is_not_read_is_listed(tmp_path, case):
    assert next(iter(UNCHECKED[case])) in [item["path"] for item in check(tmp_path, UNCHECKED[case])["unchecked"]]


USES = {
    "an engine that a function returns": {
        "a.js": "const engine = () => window.SpeechRecognition; onclick = () => { const E = engine(); new E() }"
    },
    "a hook behind an alias that is not resolved": {
        "src/hooks/camera.ts": f"export function useCamera() {{ {CAMERA} }}",
        **render("useCamera()", "import { useCamera } from 'Hooks/camera';"),
    },
    "a call in a server's string": {"a.go": f"const page = `<script>{CAMERA}</script>`"},
    "a tag with a placeholder for its nonce": {"a.html": f"<!doctype html><script__NONCE__>{CAMERA}</script>"},
    "a bound handler": {"a.html": f'<button x-on:click="{CAMERA}">Scan</button>'},
    "a handler in a string": {"a.js": f"function scan() {{ {CAMERA} }}\nbox.innerHTML = '<a onclick=\"scan()\">'"},
    "a module that a library gets whole": {
        "js/hooks.js": f"export const Scan = {{ mounted() {{ {CAMERA} }} }}",
        "js/app.js": "import * as hooks from './hooks'; new LiveSocket('/live', Socket, { hooks })",
    },
    "a lazy component": {
        "src/Scan.tsx": f"export function Scan() {{ {CAMERA}; return <p /> }}",
        **render("<Late />", "const Late = lazy(() => import('./Scan').then((m) => ({ default: m.Scan })));"),
    },
    "a component that imports a server's module": {
        "src/a.js": f"import fs from 'fs'; export default () => <a onClick={{() => {CAMERA}}} />"
    },
}


@pytest.mark.parametrize("case", USES)
def test_a_refused_call_is_reported(tmp_path, case):
    assert len(found(check(tmp_path, USES[case]), "blocked-feature")) == 1


SIGN_IN = {
    "a library's field": render("<PasswordInput name='secret' />", "import { PasswordInput } from '@mantine/core';"),
    "a server's string": {"main.go": 'const page = `<form><input name="secret" type="password"></form>`'},
    "a LiveView": {"lib/in.ex": '~H"""\n<.input field={@form[:secret]}\n type="password" />\n"""'},
    "an element as a call": {"page.go": 'var form = Input(Type("password"), Name("secret"))'},
    "an application's one document": {
        "index.html": "<!doctype html><script src=a.js></script>",
        "a.js": "app.innerHTML = '<input type=password>'",
    },
    "an unmodelled template": {"views/in.marko": "<form><input type='password'></form>"},
}


@pytest.mark.parametrize("case", SIGN_IN)
def test_a_password_field_with_no_route_is_a_warning(tmp_path, case):
    assert [finding["severity"] for finding in found(check(tmp_path, SIGN_IN[case]), "sensitive-route")] == ["warning"]


NEXT = {
    "package.json": '{"dependencies": {"next": "16"}}',
    "next.config.js": "module.exports = {}",
    "app/page.tsx": "export default () => <p />",
}
REDIRECT = "import { redirect } from 'next/navigation';"
REDIRECTS = {
    "Next.js": {**NEXT, "app/login/page.tsx": f"{REDIRECT} export default async function Go() {{ redirect('/sso') }}"},
    "Astro": {
        "package.json": '{"dependencies": {"astro": "5"}}',
        "src/pages/login.astro": "---\nreturn Astro.redirect('https://id.example');\n---\n",
    },
    "React Router": {
        "package.json": '{"dependencies": {"react-router": "7"}, "devDependencies": {"@react-router/dev": "7"}}',
        "app/root.tsx": "export default () => <html />",
        "app/routes.ts": "import { route } from '@react-router/dev/routes'; export default [route('login', 'in.tsx')]",
        "app/in.tsx": "import { redirect } from 'react-router'; export const loader = () => redirect('/sso')",
    },
    "Express": {
        "package.json": '{"dependencies": {"express": "5"}}',
        "server.js": "const express = require('express'); const app = express();"
        "app.get('/login', (req, res) => res.redirect(sso(req))); app.listen(1)",
    },
    "Flask": {
        "app.py": "from flask import Flask\napp = Flask(__name__)\n@app.route('/login')\n"
        "def login():\n    return oauth.sso.authorize_redirect(url_for('back'))\n"
    },
    "FastAPI": {
        "app.py": "from fastapi import FastAPI\nfrom fastapi.responses import RedirectResponse\napp = FastAPI()\n"
        "@app.get('/login')\ndef login():\n    return RedirectResponse(sso())\n"
    },
}


@pytest.mark.parametrize("case", REDIRECTS)
def test_a_route_that_only_redirects_is_no_page(tmp_path, case):
    assert found(check(tmp_path, REDIRECTS[case]), "sensitive-route") == []


def test_a_page_that_may_redirect_is_still_a_page(tmp_path):
    page = f"{REDIRECT} export default function Go() {{ if (user()) redirect('/'); return <Form /> }}"
    assert len(found(check(tmp_path, {**NEXT, "app/login/page.tsx": page}), "sensitive-route")) == 1


def test_the_key_of_a_translation_is_no_missing_template(tmp_path):
    page = '{{ include "page.login.title" nil }}{{ include "parts.head.html" nil }}'
    (missing,) = check(tmp_path, {"templates/a.html": page})["unchecked"]
    assert "parts.head.html" in missing["reason"]


def test_the_build_of_a_front_end_is_no_missing_template(tmp_path):
    files = {
        "web/package.json": "{}",
        "web/index.html": "<!doctype html>",
        "app.py": "from flask import Flask, render_template\napp = Flask(__name__)\n"
        "@app.route('/')\ndef home(): return render_template('../web/dist/index.html')",
    }
    assert not any("was not found" in item["reason"] for item in check(tmp_path, files)["unchecked"])
