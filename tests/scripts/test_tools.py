"""Tools, however the code gets them to the browser."""

import pytest
from scripts.samples import TOOL, by_module, items, names, tool
from support import findings

from embedlint.core.content import Api, Query, Tool
from embedlint.core.values import field_of
from embedlint.project.settings import Settings

A, B = tool("a"), tool("b")
MC = "document.modelContext"
WRAPPER = f"export function add(tool, options) {{ {MC}?.registerTool(tool, options) }}"
REGISTRY = f"""
    const all = [];
    export const keep = (tool) => {{ all.push(tool) }};
    export function start() {{ for (const tool of all) {MC}.registerTool(tool) }}"""

A_AND_B = {
    "literals": f"{MC}.registerTool({A}); window.document['modelContext'].registerTool({B})",
    "alias and cast": f"const mc = (document as any).modelContext; mc.registerTool({A}); mc!.registerTool({B})",
    "destructured": f"const {{ modelContext: mc }} = document; [{A}, {B}].forEach((t) => mc.registerTool(t))",
    "bound": f"const add = {MC}.registerTool.bind({MC}); add({A}); add({B})",
    "name map": f"for (const [name, t] of Object.entries({{ a: {{{TOOL}}}, b: {{{TOOL}}} }})) "
    f"{MC}.registerTool({{ name, ...t }})",
    "positional wrapper": f"function add(name, description) {{ {MC}.registerTool({{ name, description }}) }}"
    "add('a', 'x'); export function later() { add('b', 'y') }",
    "receiver as parameter": f"function all(target) {{ target.registerTool({A}); target.registerTool({B}) }}"
    f"if ('modelContext' in document) all({MC})",
    "push": f"const list = []; list.push({A}); if (window.admin) list.push({B}); list.map((t) => {MC}.registerTool(t))",
    "class fields": (
        f"export class S {{ list = [{A}, {B}]; go() {{ for (const t of this.list) {MC}.registerTool(t) }} }}"
    ),
    "state that another method changes": "export class S { ready = false; open() { this.ready = true }"
    f"go() {{ if (this.ready) [{A}, {B}].forEach((t) => {MC}.registerTool(t)) }} }}",
    "tools as classes": "class T { execute() {} } class X extends T { name = 'a' } class Y extends T { name = 'b' }"
    f"[new X(), new Y()].forEach((t) => {MC}.registerTool(t))",
    "effect": f"export function P() {{ const list = useMemo(() => [{A}, {B}], []); const held = useRef(list);"
    f"useEffect(() => {{ held.current.forEach((t) => {MC}.registerTool(t)) }}, []); return <p>A & B</p> }}",
    "late receiver": f"let mc = null; export function init() {{ mc = {MC} }}"
    f"export function go() {{ if (!mc) return; mc.registerTool({A}); mc.registerTool({B}) }}",
    "both APIs": f"const mc = navigator.modelContext ?? {MC}; const tools = [{A}, {B}];"
    "if (mc.provideContext) mc.provideContext({ tools }); else tools.forEach((t) => mc.registerTool(t))",
    "other signatures as fallbacks": f"for (const t of [{A}, {B}]) try {{ {MC}.registerTool(t) }}"
    f"catch {{ {MC}.registerTool(t.name, t, t.execute) }}",
    "polyfill in the same file": f"{MC} ??= {{ registerTool(t) {{ this.all.push(t) }}, all: [] }};"
    f"{MC}.registerTool({A}); {MC}.registerTool({B})",
    "imported wrapper": {
        "mcp.js": WRAPPER,
        "a.js": f"import {{ add }} from './mcp.js'; add({A})",
        "b.ts": f"import {{ add as put }} from './mcp'; export const f = () => put({B})",
    },
    "wrapper with the method's name": {
        "mcp.js": WRAPPER.replace("add", "registerTool"),
        "a.js": f"import {{ registerTool }} from './mcp.js'; registerTool({A})",
        "b.js": f"{MC}.registerTool({B})",
    },
    "wrapper that its own file uses too": {
        "mcp.js": f"{WRAPPER}; add({A})",
        "b.js": f"import * as mcp from './mcp.js'; mcp.add({B})",
    },
    "default export, barrel and tsconfig paths": {
        "tsconfig.json": '{"compilerOptions": {"paths": {"#/*": ["./src/*"]}}}',
        "src/lib/hook.ts": f"export default function (t) {{ useEffect(() => {{ {MC}.registerTool(t) }}) }}",
        "src/lib/index.ts": "export { default as useTool } from './hook'",
        "src/page.tsx": f"import {{ useTool }} from '#/lib'; export const P = () => {{ useTool({A}); useTool({B}) }}",
    },
    "CommonJS": {
        "list.js": f"module.exports = [{A}, {B}]",
        "main.js": f"require('./list').forEach((t) => {MC}.registerTool(t))",
    },
    "list filled from imports": {
        "x.js": f"export const x = {A}, y = {B}",
        "main.js": (
            f"import {{ x, y }} from './x.js'; const all = []; all.push(x, y); all.map((t) => {MC}.registerTool(t))"
        ),
    },
    "registry filled by side effects": {
        "registry.js": REGISTRY,
        "a.js": f"import {{ keep }} from './registry.js'; keep({A})",
        "b.js": f"import {{ keep }} from './registry.js'; export function addTools() {{ keep({B}) }}",
        "main.js": (
            "import './a.js'\nimport { addTools } from './b.js'\nimport { start } from "
            "'./registry.js'\naddTools()\nstart()"
        ),
    },
    "made wrapper": {
        "mcp.js": f"const make = (mc) => (t) => mc.registerTool(t); export const put = make({MC})",
        "main.js": f"import {{ put }} from './mcp.js'; put({A}); put({B})",
    },
    "receiver from another module": {
        "agent.js": f"export const get = () => {MC}",
        "main.js": f"import {{ get }} from './agent.js'; get().registerTool({A}); get()?.registerTool({B})",
    },
    "injected service": {
        "service.ts": f"export class Service {{ add(t) {{ {MC}.registerTool(t) }} }}",
        "a.ts": (
            f"import {{ Service }} from './service'; class X {{ constructor(private s: Service) {{}} "
            f"ngOnInit() {{ this.s.add({A}) }} }}"
        ),
        "b.ts": (
            f"import {{ Service }} from './service'; class Y {{ s = inject(Service); ngOnInit() {{ "
            f"this.s.add({B}) }} }}"
        ),
    },
    "React context": {
        "context.tsx": f"export function Provider() {{ const offer = useCallback((t) => {MC}.registerTool(t), []);"
        "return <C.Provider value={{ offer }} /> }",
        "page.tsx": "import { C } from './context'; export function P() { const { offer } = useContext(C);"
        f"useEffect(() => {{ offer({A}); offer({B}) }}) }}",
    },
    "component": {
        "Tool.tsx": f"export const Tool = (props) => {{ useEffect(() => {{ {MC}.registerTool(props) }}) }}",
        "page.tsx": "import { Tool } from './Tool'; export default () => <><Tool name='a' /><Tool name='b' /></>",
    },
    "base class": {
        "base.js": f"export class Base {{ connect() {{ this.list().forEach((t) => {MC}.registerTool(t)) }} }}",
        "mine.js": f"import {{ Base }} from './base.js'; class Mine extends Base {{ list() {{ return [{A}, {B}] }} }}",
    },
    "classic scripts": {
        "index.html": f"<script src='list.js'></script><script src='mcp.js'></script><script>offer({B})</script>",
        "list.js": f"const FIRST = {A};",
        "mcp.js": f"function offer(t) {{ {MC}.registerTool(t) }}\noffer(FIRST)",
    },
    "inline scripts": {
        "index.html": f"<script>var list = [{A}]</script><script>list.push({B})</script>"
        f"<script>list.forEach((t) => {MC}.registerTool(t))</script>"
    },
    "inline module": {
        "index.html": f"<script type=module>import {{ add }} from './mcp.js'; add({A}); add({B})</script>",
        "mcp.js": WRAPPER,
    },
    "Nuxt auto-imports": {
        "nuxt.config.ts": "export default {}",
        "composables/useOffer.ts": f"export const useOffer = (t) => onMounted(() => {MC}.registerTool(t))",
        "utils/list.ts": f"export const second = {B}",
        "pages/index.vue": f"<script setup>useOffer({A}); useOffer(second)</script><template><p/></template>",
    },
    "Svelte and Astro": {
        "A.svelte": f"<script lang='ts'>onMount(() => {MC}.registerTool({A}))</script><p>{{x}}</p>",
        "B.astro": f"---\nconst x = 1\n---\n<p/><script>{MC}.registerTool({B})</script>",
    },
    "namespace import": {
        "main.ts": f"import * as all from './all'; Object.values(all).forEach((t) => {MC}.registerTool(t))",
        "all.ts": f"export * from './a'; export const b = {B}",
        "a.ts": f"export const a = {A}",
    },
    "glob": {
        "src/main.ts": "const all = import.meta.glob('./tools/*.ts', { eager: true });"
        f"Object.values(all).forEach((found) => {MC}.registerTool(found.default))",
        "src/tools/a.ts": f"export default {A}",
        "src/tools/b.ts": f"export default {B}",
    },
    "Vue's options": {
        "A.vue": f"<script>export default {{ mounted() {{ this.add({A}); this.add({B}) }},"
        f"methods: {{ add(t) {{ {MC}.registerTool(t) }} }} }}</script>"
    },
    "ref that an effect keeps": "function useAll(all) { const r = useRef([]); useEffect(() => { r.current = all });"
    f"useEffect(() => r.current.forEach((t) => {MC}.registerTool(t))) }}"
    f"export const P = () => useAll([{A}, {B}])",
    "table with an unknown key": f"const byPage = {{ home: [{A}], cart: [{B}] }};"
    f"export const go = (page) => (byPage[page] ?? []).forEach((t) => {MC}.registerTool(t))",
    "unknown spread": f"{MC}.registerTool({{ ...{A}, ...window.more }});"
    f"function add({{ name = 'unused' }}) {{ {MC}.registerTool({{ name }}) }} add({B})",
    "scripts that a component leaves inline": {
        "A.astro": f"<script is:inline>{MC}.registerTool({A})</script>",
        "B.svelte": f"<svelte:head><script>{MC}.registerTool({B})</script></svelte:head>",
    },
    "hooks": "import { useWebMCP, useWebMCPContext, useWebMCPPrompt } from '@mcp-b/react-webmcp';"
    f"function P() {{ useWebMCP({A}, []); useWebMCPContext('b', 'x', f); useWebMCPPrompt({tool('c')}) }}",
    "renamed hook": "import { useMcpTool as useIt } from 'webmcp-react'; import * as lib from 'vue-webmcp';"
    f"export function P() {{ useIt({A}) }}\nexport function Q() {{ lib.useWebMCPTool({B}) }}",
    "an unlisted library": "import { useAgentTool, registerAll, usePrompt } from '@acme/web-mcp-hooks';"
    f"export function P() {{ useAgentTool({A}); usePrompt({tool('c')}) }}\nregisterAll([{B}])",
    "webmcp-kit": f"import {{ defineTool }} from 'webmcp-kit'; defineTool({A}).register();"
    f"const b = defineTool({B}), c = defineTool({tool('c')}); export function go() {{ b.register() }}",
    "webmcp-kit in two files": {
        "list.ts": f"import {{ defineTool }} from 'webmcp-kit'; export const all = [defineTool({A}), defineTool({B})]",
        "main.ts": "import { all } from './list'; all.forEach((each) => each.register())",
    },
    "Angular": "import { provideExperimentalWebMcpTools } from '@angular/core'; import { form } from "
    "'@angular/forms/signals';"
    f"@Component({{ providers: [provideExperimentalWebMcpTools([{A}])] }})"
    "export class X { f = form(this.m, { experimentalWebMcpTool: { name: 'b', description: 'x' } }) }",
    "forms": "import { WebMCPForm } from 'react-webmcp'; const N = 'a';"
    "export const P = () => <div><form toolname={N} /><WebMCPForm toolName='b' /></div>",
    "forms through the DOM": 'document.body.innerHTML = `<form toolname="a" tooldescription="${x}"></form>`;'
    "document.forms[0].setAttribute('toolname', 'b')",
    "CRLF, BOM and non-ASCII": f"\ufeff// é😀\r\n{MC}\r\n  .registerTool({A});\r\n{MC} . registerTool ( {B} )".encode(),
}

LOOK_ALIKES = {
    "samples": f'// {MC}.registerTool({A})\nconst sample = `{MC}.registerTool({A})`, form = "<form toolname=x>"',
    "server-side MCP": "import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'; // not WebMCP\n"
    "new McpServer().registerTool('a', { description: 'x' }, run)",
    "another agent's plug-in": f"export default function (agent) {{ agent.registerTool({A}) }}",
    "local hook": f"function useWebMCP(state) {{ log(state) }} useWebMCP({A})",
    "another defineTool": f"import {{ defineTool }} from 'agents'; defineTool({A}).register() // WebMCP",
    "polyfill": "class Context { registerTool(t) { this.all.push(t) } provideContext({ tools }) {"
    "tools.forEach((t) => this.registerTool(t)) } } Object.defineProperty(document, 'modelContext', { value: new "
    "Context() })",
    "a library's field": "import { useField } from 'react-webmcp'; useField({ name: 'a', description: 'x' })",
    "unused wrapper": WRAPPER,
    "a script for Node that prints markup": {
        "build.mjs": f"import fs from 'node:fs'; import {{ useWebMCP }} from 'usewebmcp'; useWebMCP({A}); log('<br/>')"
    },
    "tests and types": dict.fromkeys(
        ("a.test.ts", "a.test-d.ts", "a.d.ts", "__mocks__/a.js"), f"{MC}.registerTool({A})"
    ),
    "bundles": {
        "a.js": "var x=1;" * 1000 + f"{MC}.registerTool({A})",
        "b.js": f"__webpack_require__(1); {MC}.registerTool({B})",
    },
    "development only": f"if (import.meta.env.DEV) {MC}.registerTool({A})",
}


@pytest.mark.parametrize("case", A_AND_B)
def test_each_tool_is_found_once(tmp_path, case):
    assert names(tmp_path, A_AND_B[case]) == ["a", "b"]


@pytest.mark.parametrize("case", LOOK_ALIKES)
def test_look_alikes_make_no_tool(tmp_path, case):
    assert names(tmp_path, LOOK_ALIKES[case]) == []


def test_include_overrides_the_test_for_bundles(tmp_path):
    assert names(tmp_path, LOOK_ALIKES["bundles"], Settings(include=("*.js",))) == ["a", "b"]


def test_an_unknown_name_is_not_guessed(tmp_path):
    assert names(
        tmp_path, f"fetch('/list').then((r) => r.json()).then((all) => all.map((t) => {MC}.registerTool(t)))"
    ) == ["?"]


def test_a_tool_belongs_to_the_module_that_settles_it(tmp_path):
    found = by_module(tmp_path, A_AND_B["imported wrapper"], Tool)
    assert {path: [(one.name, one.conditional) for one in tools] for path, tools in found.items()} == {
        "a.js": [("a", False)],
        "b.ts": [("b", True)],
    }


def test_each_tool_keeps_its_own_options(tmp_path):
    files = {
        "mcp.js": WRAPPER,
        "main.js": f"import {{ add }} from './mcp.js'; add({A}, {{ exposedTo: ['https://a.example'] }}); add({B})",
    }
    first, second = items(tmp_path, files, Tool)
    assert [origin.value for origin in first.exposed_to.items] == ["https://a.example"]
    assert second.exposed_to is None


def test_a_caller_settles_the_origins_of_a_named_tool(tmp_path):
    files = {
        "mcp.js": f"export function offer(exposedTo) {{ {MC}.registerTool({A}, {{ exposedTo }}) }}",
        "main.js": "import { offer } from './mcp.js'; export const go = () => offer(['https://a.example'])",
    }
    (found,) = items(tmp_path, files, Tool)
    assert found.exposed_to.items[0].value == "https://a.example"


@pytest.mark.parametrize(
    ("code", "api", "polyfilled"),
    [
        (f"({MC} ?? navigator.modelContext).registerTool({A})", Api.CURRENT, False),
        (f"(navigator.modelContext || {MC}).registerTool({A})", Api.CURRENT, False),
        (f"navigator.modelContext?.registerTool({A})", Api.NAVIGATOR, False),
        (f"export const f = (nav) => nav.modelContext.registerTool({A})", Api.NAVIGATOR, False),
        (f"navigator.modelContext.provideContext({{ tools: [{A}] }})", Api.PROVIDE_CONTEXT, False),
        (f"import '@mcp-b/global'; navigator.modelContext.registerTool({A})", Api.NAVIGATOR, True),
    ],
)
def test_which_api_is_used(tmp_path, code, api, polyfilled):
    assert [(found.api, found.polyfilled) for found in items(tmp_path, code, Tool)] == [(api, polyfilled)]


@pytest.mark.parametrize(
    ("code", "conditional"),
    [
        ("if ('modelContext' in document && typeof API.registerTool === 'function') CALL", False),
        ("(function () { if (!API) return; CALL })()", False),
        ("document.addEventListener('DOMContentLoaded', () => { CALL })", False),
        ("if (user.isAdmin) CALL", True),
        ("button.addEventListener('click', () => { CALL })", True),
    ],
)
def test_only_a_test_for_the_api_leaves_a_tool_certain(tmp_path, code, conditional):
    (found,) = items(tmp_path, code.replace("CALL", f"API.registerTool({A})").replace("API", MC), Tool)
    assert found.conditional is conditional


def test_a_tool_that_is_surely_registered_twice_stays_twice(tmp_path):
    assert names(tmp_path, f"const t = {A}; {MC}.registerTool(t); {MC}.registerTool(t)") == ["a", "a"]


def test_a_wrapper_from_the_settings(tmp_path):
    code = f"import {{ offer }} from '@acme/sdk'; offer({A}, {{ exposedTo: ['https://a.example'] }}); sdk.offer([{B}])"
    first, second = items(tmp_path, code, Tool, Settings(tool_wrappers=("offer",)))
    assert (first.name, first.exposed_to.items[0].value, second.name) == ("a", "https://a.example", "b")


def test_a_library_takes_origins_and_a_zod_schema_in_the_tool(tmp_path):
    code = """import { z } from 'zod'; import { useWebMCPTool } from '@cr4yfish/react-web-mcp';
        const base = z.object({ text: z.string().max(9).optional().describe('What') });
        useWebMCPTool({ name: 'a', exposedTo: ['https://a.example'], handler() {},
          inputSchema: base.extend({ tags: z.array(z.enum(['x'])), odd: z.string().pipe(other) }) })"""
    (found,) = items(tmp_path, code, Tool)
    properties = field_of(found.definition, "inputSchema").fields["properties"].fields
    assert {key: value.value for key, value in properties["text"].fields.items()} == {
        "type": "string",
        "maxLength": 9,
        "description": "What",
    }
    assert properties["tags"].fields["items"].fields["enum"].items[0].value == "x"
    assert not properties["odd"].complete
    assert "exposedTo" not in found.definition.fields
    assert found.exposed_to.items[0].value == "https://a.example"


def test_queries(tmp_path):
    code = (
        f"const ask = (fromOrigins) => {MC}.getTools({{ fromOrigins }}); ask(['https://a.example']); agent.getTools()"
    )
    (query,) = items(tmp_path, code, Query)
    assert query.from_origins.items[0].value == "https://a.example"


@pytest.mark.parametrize(
    ("code", "reported"),
    [
        ("expose(new URLSearchParams(location.search).get('host'))", True),
        ("expose(new URL(window.location.href).searchParams.get('host') ?? 'https://a.example')", True),
        ("expose(location.hash.slice(1))", True),
        ("expose(new URL(document.referrer).origin)", True),
        ("expose(location.ancestorOrigins[0])", True),
        ("addEventListener('message', (event) => expose(event.origin))", True),
        ("function heard({ data }) { expose(data.host) } window.onmessage = heard", True),
        ("export function P() { const [query] = useSearchParams(); expose(query.get('host')) }", True),
        ("expose(location.origin)", False),
        ("expose(new URL(location.href).origin)", False),
        ("expose(import.meta.env.VITE_HOST)", False),
        (
            "const from = new URL(document.referrer).origin; if (['https://a.example'].includes(from)) expose(from)",
            False,
        ),
        (
            "addEventListener('message', (e) => { if (e.origin !== 'https://a.example') return; expose(e.origin) })",
            False,
        ),
    ],
)
def test_origins_that_the_caller_chooses(tmp_path, code, reported):
    expose = f"function expose(origin) {{ {MC}.registerTool({A}, {{ exposedTo: [origin] }}) }}\n"
    assert len(findings(tmp_path, {"app.js": expose + code}, "caller-controlled-origin")) == reported
