"""The evaluator against the values that Node gives."""

import json
import random
import shutil
import subprocess

import pytest
from support import needs, project_of

from embedlint.core.values import Fields, Function, Items, Scalar, Text, Unknown, shown
from embedlint.interp.js.files import files_of
from embedlint.interp.js.program import Evaluator

UNKNOWN = "?"

EXACT = [
    ('return "a" + 1 + 2', "a12"),
    ("return 1 + 2 * 3 - 4 / 8", 6.5),
    (r'return "\u{1F600}\x41\n" + "é"', "\U0001f600A\né"),
    ("const a = 'x'; return `${a}-${[1, 2].length}`", "x-2"),
    (("const { a, b: [c, ...d], e = 5, ...f } = { a: 1, b: [2, 3], g: 4 }; return [a, "
"c, d, e, f]"), [1, 2, [3], 5, {"g": 4}]),
    ("const a = { x: 1 }; return { ...a, y: 2, ['z' + 1]: 3 }", {"x": 1, "y": 2, "z1": 3}),
    ("const a = []; for (let i = 0; i < 3; i++) a.push(i); return a", [0, 1, 2]),
    ("const a = []; for (const k in { p: 1, q: 2 }) a.push(k); return a", ["p", "q"]),
    (("const a = []; for (const n of [1, 2, 3, 4]) { if (n == 2) continue; if (n > 3) break; a.push(n) "
"} return a"), [1, 3]),
    ("let n = 0; x: while (true) { do { n++; if (n > 2) break x } while (n < 9) } return n", 3),
    ("const f = []; for (let i = 0; i < 2; i++) f.push(() => i); return f.map((g) => g())", [0, 1]),
    ("return ['a', '', 'b'].filter(Boolean).map((s) => s.toUpperCase()).join('; ')", "A; B"),
    ("return Object.entries({ a: [1], b: [2, 3] }).flatMap(([k, v]) => v.map((n) => k + n))", ["a1", "b2", "b3"]),
    ("return Object.fromEntries(new Map([['a', 1]]).set('b', 2))", {"a": 1, "b": 2}),
    ("return [...new Set(['a', 'b', 'a'])]", ["a", "b"]),
    ("return [1, 2, 3].reduce((sum, n) => sum + n, 10)", 16),
    (("return [[1, 2].find((n) => n > 1), [1].some((n) => n > 1), [1].every((n) => n), "
"[1].includes(1)]"), [2, False, True, True]),
    (r"return ' a \n b '.replace(/\s+/g, ' ').trim()", "a b"),
    ("return 'getAll'.replace(/[A-Z]/g, (c) => '_' + c.toLowerCase())", "get_all"),
    (("return ['a,b'.split(','), /^a(b)/.test('ab'), 'abc'.slice(-2), "
"'ab'.match(/a(b)/)[1]]"), [["a", "b"], True, "bc", "b"]),
    ("return [null ?? 1, 0 || 2, 1 && 3, undefined?.a, !'', typeof 1]", [1, 2, 3, None, True, "number"]),
    ("switch ('b') { case 'a': return 1; case 'b': case 'c': return 2; default: return 3 }", 2),
    ("try { throw 1 } catch { return 'caught' }", "caught"),
    ("return f(); function f(a = 1, ...rest) { return [a, rest] }", [1, []]),
    ("const f = (n) => (n < 2 ? 1 : n * f(n - 1)); return f(5)", 120),
    (("function f(a) { return this.x + a } return [f.call({ x: 1 }, 2), f.apply({ x: 1 }, [3]), f.bind({ "
"x: 1 })(4)]"), [3, 4, 5]),
    (
        "class A { x = 1; constructor(y) { this.y = y } get z() { return this.x + this.y } m() { return 'a' } }"
        "class B extends A { static s = 7; constructor() { super(2) } m() { return super.m() + 'b' } }"
        "return [new B().z, new B().m(), B.s]",
        [3, "ab", 7],
    ),
    ("function A() { this.x = 1 } A.prototype.m = function () { return this.x }; return new A().m()", 1),
    ("const a = { x: 1, y: 2 }; delete a.x; a.z ??= 3; return Object.assign({}, a)", {"y": 2, "z": 3}),
    ("""return [JSON.parse('{"a":[1]}'), JSON.stringify({ a: ["b"] })]""", [{"a": [1]}, '{"a":["b"]}']),
    ("return new URL('/p', 'https://a.example:8443/x').origin", "https://a.example:8443"),
    ("const a = [1]; a.push.apply(a, [2]); Array.prototype.push.call(a, 3); return a", [1, 2, 3]),
    ("const a = [1, 2, 3, 4]; return [a.splice(1, 1, 8, 9), a.splice(-1), a]", [[2], [4], [1, 8, 9, 3]]),
    ("const a = []; [1, 2].forEach(function (n) { this.push(n) }, a); return a", [1, 2]),
    ("const a = []; new Set(['x']).forEach((v, k) => a.push(k)); return a", ["x"]),
    ("return [[].concat(new Set([1, 2])).length, new Set([1, 2]).size, [1, 2].join(null)]", [1, 2, "1null2"]),
    ("const a = []; for (const i in ['x']) a.push(i); return [a, Object.values(['x'])]", [["0"], ["x"]]),
    ("const o = { a: 1, b: 2 }; delete o.a; o.a = 3; return Object.keys(o)", ["b", "a"]),
    ("const m = new Map([['a', 1], ['b', 2]]); m.delete('a'); return [...m.set('a', 3).keys()]", ["b", "a"]),
    ("const a = { x: [1] }, b = structuredClone(a); b.x.push(2); return [a.x, b.x]", [[1], [1, 2]]),
    ("return [Object.hasOwn({ a: 1 }, 'a'), Object.prototype.hasOwnProperty.call({}, 'a')]", [True, False]),
    (r"return [/a$/.test('a\n'), /a$/m.test('a\n'), /[$]\$$/.test('$$')]", [False, True, True]),
    ("return [parseInt('12', 10), ~-1, 'abcd'.substr(1, 2), decodeURI('/a')]", [12, 0, "bc", "/a"]),
    ("try { return new URL('').origin } catch { return 'none' }", "none"),
    ("try { JSON.parse(''); return 1 } catch { return 2 }", 2),
    ("const o = { set v(x) { this.w = x + 1 } }; o.v = 1; return o.w", 2),
    ("class A { #v; set v(x) { this.#v = x + 1 } get v() { return this.#v } } const a = new A; a.v = 1; return a.v", 2),
    ("class A { toString() { return 'a' } } return [`${new A()}`, String(new A())]", ["a", "a"]),
    ("const tag = (strings, ...values) => [strings, values]; return tag`a${1}b`", [["a", "b"], [1]]),
    ("return Object.keys(new Map([['a', 1]]))", []),
    ("class A { v = 1 } class B extends A { v = 2; constructor() { super() } } return {...new B}", {"v": 2}),
    ("return [1, 2].join(undefined)", "1,2"),
    ("const u = new URL('https://a.example/x'); u.port = '8443'; return u.pathname", "/x"),
]  # fmt: skip

PARTIAL = [
    ("return `https://a.example/${id}`", "https://a.example/…"),
    ("return flag ? 'https://a.example/x' : 'https://a.example/y'", "https://a.example/…"),
    ("return flag ? 1 : 1", 1),
    ("let a = 'x'; if (flag) a = 'y'; return a", "…"),
    ("if (flag) throw new Error(); return 1", 1),
    ("const a = ['x']; if (flag) a.push('y'); return a", ["x", "…"]),
    ("const a = []; for (const x of list) a.push(x); return a", ["…"]),
    ("let n = 0; while (flag) n++; return n", UNKNOWN),
    ("return { a: 1, ...rest, b: 2 }", {"a": UNKNOWN, "b": 2, "…": True}),
    ("return [process.env.NODE_ENV, process.env.OTHER, import.meta.env.DEV]", ["production", UNKNOWN, False]),
    ("enum E { A = 'a', B = 2, C } return [E.A as string, E.C!] satisfies unknown", ["a", 3]),
    ("return [[1, 2].includes(1, 1), new Set([1]).length, [1].size]", [UNKNOWN] * 3),
    ("return [[[1]]].flat(2)", [1]),
    ("const r = /a/g; return [r.test('a'), r.test('a')]", [True, UNKNOWN]),
    ("const a = [1]; Object.assign(a, [2]); return a", ["…"]),
    ("const o = { a: 1 }; Reflect.set(o, 'a', 2); return o.a", UNKNOWN),
    ("const o = { a: 1 }, combine = require('lodash/merge'); combine(o, { a: 2 }); return o.a", UNKNOWN),
    ("const a = [1]; require('lodash').pull(a, 1); return a", ["…"]),
    ("const a = [1]; require('lodash').each([2], (n) => a.push(n)); return a", [1, "…"]),
    ("const a = [1]; console.log(a); require('cache').open().set(a); return a", [1]),
    ("return await Promise.reject().then(() => 1).catch(() => 2)", 2),
    ("let n = 0; await Promise.resolve().catch(() => n--).finally(() => n++); return n", 1),
    ("const u = new URL('https://a.example'); u.host = 'b.example'; return [u.host, u.origin]", ["b.example", "…"]),
    ("const u = new URL('https://a.example/x'); u.pathname = '/y'; return u.href", "https://a.example/…"),
    ("const a = [1], b = []; for (const n of a) { b.push(n); if (n == 1) a.push(2) } return b", [1, "…"]),
    ("const a = [1]; a[flag ? 'push' : 'concat'](2); return a", [1, "…"]),
    ("const o = { ab: 1, c: 1 }; o['a' + key] = 2; return [o.ab, o.c, { c: 1, [key]: 2 }.c]", [UNKNOWN, 1, UNKNOWN]),
    ("const m = new Map([['a', 1]]); m.delete(key); return m.get('a')", UNKNOWN),
    ("const a = { v: 1 }; Object.assign(flag ? a : {}, { v: 2 }); return a.v", UNKNOWN),
]


def plain(value):
    if isinstance(value, Text):
        return shown(value.value)
    if isinstance(value, Items):
        return [*map(plain, value.items), *([] if value.complete else ["…"])]
    if isinstance(value, Fields):
        return {name: plain(held) for name, held in value.fields.items()} | ({} if value.complete else {"…": True})
    assert isinstance(value, Scalar | Unknown | Function)
    return value.value if isinstance(value, Scalar) else UNKNOWN


def exported(folder, files):
    project = project_of(folder, files)
    machine, source = Evaluator(files_of(project)), project.read(next(iter(files)))
    return plain(machine.value(machine.export(source), source.span())), [each.reason for each in machine.unchecked]


def result(folder, body):
    return exported(folder, {"main.ts": f"export default (() => {{ {body} }})()"})


def in_node(bodies):
    node = needs(shutil.which("node"), "node")
    program = "console.log(JSON.stringify([" + ",".join(f"(() => {{ {body} }})()" for body in bodies) + "]))"
    return json.loads(subprocess.run([node], input=program.encode(), capture_output=True, check=True).stdout)


@pytest.mark.parametrize(("body", "expected"), EXACT + PARTIAL)
def test_value(tmp_path, body, expected):
    assert result(tmp_path, body) == (expected, [])


def test_the_expected_values_are_nodes():
    assert in_node(body for body, _ in EXACT) == [expected for _, expected in EXACT]


def test_modules(tmp_path):
    files = {
        "src/main.ts": """
            import one, { two as deux } from "./one.js";
            import * as all from "@app/barrel";
            import data from "../data.json";
            const { four } = require("./common.cjs");
            export default [one, deux, all.three, four, data.five, (await import("./one")).two];""",
        "src/one.ts": "export default 1; const two = 2; export { two };",
        "src/barrel/index.ts": "export * from './three';",
        "src/barrel/three.ts": "export const three = 3;",
        "src/common.cjs": "module.exports = { four: 4 };",
        "data.json": '{"five": 5}',
        "tsconfig.json": '{"compilerOptions": {"paths": {"@app/*": ["./src/*"]}}} // with a comment',
    }
    assert exported(tmp_path, files) == ([1, 2, 3, 4, 5, 2], [])


def test_an_import_cycle_is_unknown(tmp_path):
    files = {"a.js": "import b from './b'; export default [b]", "b.js": "import a from './a'; export default a"}
    assert exported(tmp_path, files) == ([UNKNOWN], [])


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        ("const f = () => f(); return f()", "more than 150 deep"),
        ("return " + "[" * 2_000 + "]" * 2_000, "more than 150 deep"),
        ("const f = (n) => (n ? f(n - 1) + f(n - 1) : 1); return f(20)", "steps"),
    ],
    ids=["recursion", "nesting", "steps"],
)
def test_passing_a_limit_is_named(tmp_path, monkeypatch, body, limit):
    monkeypatch.setattr("embedlint.interp.js.control.MAX_STEPS", 10_000)
    value, reasons = result(tmp_path, body)
    assert value == UNKNOWN
    assert len(reasons) == 1
    assert limit in reasons[0]


def test_a_doubling_string_ends_partly_known(tmp_path):
    value, _ = result(tmp_path, "let s = 'ab'; for (let i = 0; i < 80; i++) s += s; return s")
    assert value.startswith("abab")
    assert value.endswith("…")


def random_program(chance):
    """Statements over a string, a number and an array, with conditions on the flags `p` and `q`."""

    def condition():
        return chance.choice(["p", "q", "!p", "p && q", "n > 1", "a.length < 2", "s.includes('b')", "p || n == 0"])

    def statement(depth):
        if depth and chance.random() < 0.5:
            inner, other = block(depth - 1), block(depth - 1)
            return chance.choice(
                [
                    f"if ({condition()}) {inner} else {other}",
                    f"for (const x of [1, 2]) {{ if ({condition()}) {chance.choice(['break', 'continue'])}; {inner} }}",
                    f"(() => {{ if ({condition()}) return; {inner} }})();",
                    f"switch (n) {{ case 0: {inner} break; case 1: {other} default: n++ }}",
                ]
            )
        word = chance.choice(["'a'", "'b'", f"({condition()} ? 'c' : 'd')"])
        return chance.choice(
            [f"s += {word};", f"s = {word};", "n++;", "n = 0;", f"a.push({word});", "a = [...a, 'e'];"]
        )

    def block(depth):
        return "{ " + " ".join(statement(depth) for _ in range(chance.randint(1, 3))) + " }"

    return f"let s = '', n = 0, a = []; {block(2)} return [s, n, a]"


def admits(ours, real):
    if isinstance(ours, list) and ours[-1:] == ["…"]:
        return all(any(admits(item, other) for other in real) for item in ours[:-1])
    if isinstance(ours, list):
        return len(ours) == len(real) and all(map(admits, ours, real))
    if isinstance(ours, str) and "…" in ours:
        return real.startswith(ours.partition("…")[0]) and real.endswith(ours.rpartition("…")[2])
    return ours in (UNKNOWN, real)


def test_random_programs_agree_with_node_whatever_the_unknowns_are(tmp_path):
    chance = random.Random(4)
    programs = [random_program(chance) for _ in range(80)]
    flags = [f"const p = {p}, q = {q};" for p in ("true", "false") for q in ("true", "false")]
    real = iter(in_node(given + program for program in programs for given in flags))
    for program in programs:
        outcomes = [next(real) for _ in flags]
        assert result(tmp_path, flags[1] + program)[0] == outcomes[1], program
        ours = result(tmp_path, program)[0]
        assert all(admits(ours, outcome) for outcome in outcomes), program
