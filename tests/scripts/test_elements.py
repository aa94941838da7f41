"""Scripts, frames and fields that code puts into a page."""

import pytest
from scripts.samples import items

from embedlint.core.content import Field, Frame, Loader, Script, Tool

URL = "https://cdn.example/a.js"
LOADER = (
    "export function load(src) { const s = document.createElement('script'); s.src = src; document.head.append(s) }"
)
SNIPPET = (
    "(function(w,d,s,i){w.q=w.q||[];var f=d.getElementsByTagName(s)[0],j=d.createElement(s);j.async=true;"
    "j.src='https://cdn.example/'+i+'.js';f.parentNode.insertBefore(j,f)})(window,document,'script','a');"
)

LOADS = {
    "property": f"const s = document.createElement('script'); s.src = '{URL}'",
    "attribute": f"const s = document.createElement('SCRIPT'); s.setAttribute('src', '{URL}')",
    "assign": f"document.head.append(Object.assign(document.createElement('script'), {{ src: '{URL}' }}))",
    "promise": (
        f"export const f = () => new Promise((ok) => {{ const s = document.createElement('script'); "
        f"s.onload = ok; s.src = '{URL}' }})"
    ),
    "found or made": "export function f() { let s = document.getElementById('x');"
    f"if (!s) {{ s = document.createElement('script'); s.src = '{URL}' }} }}",
    "helper": {
        "load.js": LOADER,
        "main.js": f"import {{ load }} from './load.js'; export const f = () => load('{URL}')",
    },
    "helper in the file": f"{LOADER}; export async function f() {{ const done = await load('{URL}') }}",
    "imported URL": {
        "where.js": f"export const where = '{URL}'",
        "main.js": "import { where } from './where.js'; const s = document.createElement('script'); s.src = where",
    },
    "snippet": {"index.html": f"<script>{SNIPPET}</script>"},
    "snippet with template holes": {
        "base.html": f"{{% block x %}}<script>var id = {{{{ id }}}}; {SNIPPET}</script>{{% endblock %}}"
    },
    "snippet in next/script": f"import S from 'next/script'; export default () => <S id='x'>{{`{SNIPPET}`}}</S>",
    "snippet as inner HTML": f"export default () => <script dangerouslySetInnerHTML={{{{ __html: `{SNIPPET}` }}}} />",
    "snippet in a Function": f"new Function(`{SNIPPET}`)()",
    "JSX": (
        f"export default () => <head><script async src='{URL}' /><script type='application/json' "
        f"src='//x.example' /></head>"
    ),
    "next/script": f"import Script from 'next/script'; export default () => <Script src='{URL}' />",
    "useHead": {"app.vue": f"<script setup>useHead({{ script: [{{ src: '{URL}' }}] }})</script>"},
    "useHead with a function": (
        f"export default defineNuxtPlugin(() => {{ useHead(() => ({{ script: [{{ src: '{URL}' }}] }})) }})"
    ),
    "useScript": f"useScript('{URL}')",
    "Nuxt": {
        "nuxt.config.ts": f"export default defineNuxtConfig({{ app: {{ head: {{ script: [{{ src: '{URL}' }}] }} }} }})"
    },
    "Docusaurus": {"docusaurus.config.js": f"module.exports = {{ scripts: ['{URL}'] }}"},
    "Starlight": {
        "astro.config.mjs": f"export default f({{ head: [{{ tag: 'script', attrs: {{ src: '{URL}' }} }}] }})"
    },
    "VitePress": f"export default {{ head: [['script', {{ src: '{URL}' }}]] }}",
    "import": f"import x from '{URL}'",
    "bare import": f"import '{URL}'",
    "re-export": f"export * from '{URL}'",
    "computed import": "const CDN = 'https://cdn.example'; export const f = () => import(`${CDN}/a.js`)",
    "polyfill on demand": f"if (!document.modelContext) await import('{URL}')",
    "worker": f"importScripts('{URL}')",
    "document.write": f"document.write('<script src=\"{URL}\"><\\/script>')",
}

NO_LOADS = {
    "sample": f'export const help = `<script src="{URL}"></script>`',
    "inner HTML runs no script": f"document.body.innerHTML = '<script src=\"{URL}\"></script>'",
    "type": f"import type {{ X }} from '{URL}'",
    "Deno": f"import x from '{URL}'; Deno.serve(x)",
    "another Script": f"import {{ Script }} from './play'; export default () => <Script src='{URL}' />",
    "vendored library": {"lib.js": "/*! lib v1 */\n" + "var x = 1;\n" * 3000 + LOADS["property"]},
}


def external(folder, code):
    return [script for script in items(folder, code, Script) if script.url and not script.url.value.startswith(".")]


@pytest.mark.parametrize("case", LOADS)
def test_a_load_is_found_once(tmp_path, case):
    assert [script.url.value for script in external(tmp_path, LOADS[case])] == [URL]


@pytest.mark.parametrize("case", NO_LOADS)
def test_look_alikes_load_nothing(tmp_path, case):
    assert external(tmp_path, NO_LOADS[case]) == []


@pytest.mark.parametrize(
    ("case", "loader"), [("property", Loader.ELEMENT), ("import", Loader.IMPORT), ("worker", Loader.UNHASHABLE)]
)
def test_the_way_of_loading(tmp_path, case, loader):
    (script,) = external(tmp_path, LOADS[case])
    assert (script.loader, script.url.span.text, script.integrity) == (loader, URL, None)


def test_each_load_keeps_its_own_hash(tmp_path):
    code = """function load(src, hash) { const s = document.createElement('script'); s.src = src;
          if (hash) { s.integrity = hash; s.crossOrigin = 'anonymous' } }
        load('https://cdn.example/a.js', 'sha384-A'); load('https://cdn.example/b.js')"""
    pinned, unpinned = external(tmp_path, code)
    assert (pinned.integrity.value, pinned.crossorigin.value, unpinned.integrity) == ("sha384-A", "anonymous", None)


def test_a_spread_may_hold_the_hash(tmp_path):
    (script,) = external(tmp_path, f"export default (rest) => <script {{...rest}} src='{URL}' />")
    assert not script.integrity.known


FRAMES = {
    "JSX": "export default ({ id }) => <div>{id && <iframe src={`https://w.example/${id}`} allow='tools' />}</div>",
    "DOM": (
        "const f = document.createElement('iframe'); f.src = 'https://w.example/' + id; f.style.top = 0; "
        "f.allow = 'tools'"
    ),
    "existing": (
        "const f = document.querySelector('#f'); f.src = `https://w.example/${id}`; f.setAttribute('allow', 'tools')"
    ),
    "string": 'box.innerHTML = `<p></p><iframe src="https://w.example/${id}" allow="tools"></iframe>`',
    "compiled": (
        "import { jsx } from 'react/jsx-runtime'; jsx('iframe', { src: 'https://w.example/' + id, allow: 'tools' })"
    ),
    "component": {
        "Embed.jsx": (
            "export default function Embed({ url, features = ['tools'] }) { return <iframe src={url} "
            "allow={features.join('; ')} /> }"
        ),
        "page.jsx": (
            "import Widget from './Embed'; export default ({ id }) => <Widget url={'https://w.example/' + id} />"
        ),
    },
    "Vue": {
        "A.vue": "<script setup>const props = defineProps(['id']); const allow = ref('tools');"
        "const url = computed(() => `https://w.example/${props.id}`)</script>"
        '<template><iframe :src="url" :allow="allow"></iframe></template>'
    },
    "Svelte": {
        "A.svelte": "<script>export let id = 'x'; const host = 'https://w.example'</script>"
        "<iframe src='{host}/{id}' allow={['tools'].join()}></iframe>"
    },
    "Astro": {
        "A.astro": (
            "---\nconst url = `https://w.example/${Astro.params.id}`\n---\n<iframe src={url} allow='tools'></iframe>"
        )
    },
}


@pytest.mark.parametrize("case", FRAMES)
def test_a_frame_is_found_once(tmp_path, case):
    found = [(frame.src.shown, frame.allow.value) for frame in items(tmp_path, FRAMES[case], Frame)]
    assert found == [("https://w.example/…", "tools")]


def test_a_value_that_the_page_changes_is_unknown(tmp_path):
    component = """<script setup>const url = ref('https://w.example')</script>
        <template><input v-model="url"><iframe :src="url"></iframe></template>"""
    assert [frame.src.shown for frame in items(tmp_path, {"A.vue": component}, Frame)] == ["…"]


def test_secret_fields(tmp_path):
    code = """export const Form = ({ shown }) => <form>
        <Input name="a" type={shown ? "text" : "password"} /> <input name="b" type="password" />
        <input name="c" autoComplete="cc-number" /> <input name="d" /> </form>"""
    found = [(field.name, field.secret) for field in items(tmp_path, code, Field)]
    assert found == [("a", "password"), ("b", "password"), ("c", "card")]


def test_a_form_tool_has_its_controls(tmp_path):
    code = """export default () => <form toolname="sign_in" tooldescription="Signs in." toolautosubmit="">
        <label><input name="user" maxLength={9} /></label> {["pin"].map((n) => <input name={n} type="password" />)}
        <input type="submit" /> </form>"""
    (form,) = items(tmp_path, code, Tool)
    assert [(field.name, field.secret) for field in form.fields] == [("user", None), ("pin", "password")]
    assert form.autosubmit.text == "toolautosubmit"


def test_what_is_unchecked_in_a_string_of_html_is_placed_in_the_script(tmp_path):
    code = 'export function show(note) {\n  document.body.innerHTML = `<iframe srcdoc="<p>${note}</p>"></iframe>`\n}'
    [frame] = items(tmp_path, code, Frame)
    [unchecked] = frame.srcdoc
    assert (unchecked.path, unchecked.line) == (frame.span.path, 2)


def test_a_script_element_runs_under_every_javascript_type(tmp_path):
    code = f"const s = document.createElement('script'); s.type = 'application/x-javascript'; s.src = '{URL}'"
    assert [script.url.value for script in items(tmp_path, code, Script)] == [URL]
