"""The guard writes a value into each kind of literal, and the language's real parser reads that value back."""

import configparser
import json
import shutil
import subprocess
import sys
import tomllib
from html.parser import HTMLParser
from xml.etree.ElementTree import fromstring

import pytest
import yaml
from support import needs

from embedlint.core.findings import Repair
from embedlint.core.source import Source
from embedlint.fix.writer import apply_edits
from embedlint.parsers.literals import guarded_edit

OLD = "camera=OLD"
VALUES = ['camera=(self "https://a.example"), usb=()', "camera 'self'; usb", """a "b" 'c'; d"""]


def rewritten(name, text, value):
    """Return the file with `value` in the place of OLD, or `None` if the guard refuses."""
    file = Source(name, text)
    edit = guarded_edit(Repair(file.span().narrow(OLD), value, OLD), file)
    return edit and apply_edits(text, [edit])


def attribute(html):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append(dict(attributes).get("allow", ""))
    parser.feed(html)
    return "".join(found)


def properties(text):
    parser = configparser.ConfigParser()
    parser.read_string(f"[all]\n{text}")
    return parser["all"]["key"]


READERS = {
    "a.json": lambda text: json.loads(text)["key"],
    "a.toml": lambda text: tomllib.loads(text)["key"],
    "a.yaml": lambda text: yaml.safe_load(text)["key"],
    "a.xml": lambda text: fromstring(text).get("key") or fromstring(text).text,
    "a.properties": properties,
    "a.html": attribute,
}
DATA = [
    ("a.json", '{"é": "\\"", "key": "@"}'),
    *(("a.toml", f"# it's\nkey = {form}\n") for form in ('"@"', "'@'", '"""@"""', "'''\n@\n'''", '"""\n  @\n"""')),
    *(("a.yaml", f"# it's\nkey: {form}\nb: 1\n") for form in ("@", "'@'", '"@"', "|\n  @", ">-\n  @", "&x @", "@ # c")),
    ("a.yaml", "{key: @, b: 1}"),
    *(("a.xml", form) for form in ('<a key="@"/>', "<a b='\"' key='@'/>", "<a>@</a>", "<!-- ' --><a key='@'/>")),
    *(("a.properties", f"# it's\nkey{sign}@\n") for sign in ("=", " = ", ": ")),
    *(("a.html", f"<p>It's \"so\"</p>\n<iframe title='>' allow={form}></iframe>") for form in ('"@"', "'@'", "@")),
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("value", VALUES)
@pytest.mark.parametrize(("name", "form"), DATA)
def test_data_formats(name, form, value, line_end):
    text = rewritten(name, form.replace("@", OLD).replace("\n", line_end), value)
    assert READERS[name](text).strip() == value
    assert text.count(line_end) == form.count("\n")


TAG = "<iframe allow={0}@{0}></iframe>"
MARKUP = ["'" + TAG.format('"') + "'", '"' + TAG.format("'") + '"', '"' + TAG.format('\\"') + '"']
# For each file: its command, the program around the statements, one statement, and the literals to try.
PROGRAMS = {
    "a.js": (["node"], "{}", "console.log({}); console.log('--');", ['"@"', "'@'", "`@`", "String.raw`@`", *MARKUP]),
    "a.py": (
        [sys.executable],
        "{}",
        "print({}); print('--')",
        ['"@"', "'@'", 'f"@"', '"""\n@\n"""', "r'''\n@\n'''", *MARKUP],
    ),
    "a.rb": (
        ["ruby"],
        "{}",
        "puts {}\nputs '--'",
        ['"@"', "'@'", "%q(@)", "%Q{@}", "<<~A\n  @\nA", "<<-'A'\n@\nA", *MARKUP],
    ),
    "a.php": (
        ["php"],
        "<?php\n{}",
        'echo {}, "\\n--\\n";',
        ['"@"', "'@'", "<<<A\n  @\n  A", "<<<'A'\n@\nA", *MARKUP, "<<<A\n" + TAG.format('"') + "\nA"],
    ),
    "a.go": (
        ["go", "run"],
        'package main\nimport "fmt"\nfunc main() {{\n{}\n}}',
        'fmt.Println({}); fmt.Println("--")',
        ['"@"', "`@`", "`" + TAG.format('"') + "`"],
    ),
    "A.java": (
        ["java"],
        "class A {{ public static void main(String[] all) {{\n{}\n}} }}",
        'System.out.println({}); System.out.println("--");',
        ['"@"', '"""\n    @"""', '"""\n    @\n    """', MARKUP[2]],
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(tmp_path, name):
    command, program, statement, forms = PROGRAMS[name]
    needs(shutil.which(command[0]), command[0])
    opening, _, closing = program.format("\0").partition("\0")
    cases, statements = [(form, value) for form in forms for value in VALUES], []
    for form, value in cases:
        text = rewritten(name, f"{opening}{statement.format(form.replace('@', OLD))}\n{closing}", value)
        assert text, (form, value)
        statements.append(text.removeprefix(opening).removesuffix(closing))
    (tmp_path / name).write_text(opening + "".join(statements) + closing)
    printed = subprocess.run([*command, name], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    read = [attribute(text) if "<iframe" in text else text.strip() for text in printed.split("--\n")[:-1]]
    assert read == [value for _, value in cases]


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.cs", 'F(@"§");', 'F(@"a=(""b"")");'),
        ("a.cs", 'F($@"§");', 'F($@"a=(""b"")");'),
        ("a.cs", 'F($"§");', r'F($"a=(\"b\")");'),
        ("a.cs", 'F("""§""");', 'F("""a=("b")""");'),
        ("a.cs", 'F("""\n  §\n  """);', 'F("""\n  a=("b")\n  """);'),
        ("a.jsx", '<iframe allow="§" />', """<iframe allow='a=("b")' />"""),
        ("a.vue", """<iframe :allow="'§'" />""", """<iframe :allow="'a=(&quot;b&quot;)'" />"""),
        ("a.svelte", '<iframe allow={"§"} />', """<iframe allow={'a=("b")'} />"""),
        ("a.astro", '---\nconst a = "§";\n---', """---\nconst a = 'a=("b")';\n---"""),
        ("a.html", '<script>f("§")</script>', """<script>f('a=("b")')</script>"""),
        ("a.html.erb", '<%= f "§" %>', """<%= f 'a=("b")' %>"""),
        ("a.pug", "iframe(allow='§')", """iframe(allow='a=("b")')"""),
        ("nginx.conf.j2", "add_header A §;", """add_header A 'a=("b")';"""),
        ("haproxy.cfg", 'http-response set-header A "§"', """http-response set-header A 'a=("b")'"""),
        ("Caddyfile", "header A `§`", 'header A `a=("b")`'),
        ("a.yaml", """a: "add_header A '§';\"""", r"""a: "add_header A 'a=(\"b\")';" """.strip()),
        ("a.yaml", 'a: |\n  more_set_headers "A: §";\n', 'a: |\n  more_set_headers "A: a=(\\"b\\")";\n'),
        ("a.yaml", '- "traefik.headers.policy=§"', r'- "traefik.headers.policy=a=(\"b\")"'),
    ],
)
def test_other_forms(name, before, after):
    assert rewritten(name, before.replace("§", OLD), 'a=("b")') == after


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *((name, 'f("§")') for name in ("a.vcl", "a.swift", "a.vb", "a.tf", "a.ex", "lighttpd.conf", ".env")),
        ("a.py", 'f(r"§")'),
        ("a.js", "// §"),
        ("a.js", 'f("g(\\"§\\")")'),
        ("a.cshtml", """@Html.Raw("<iframe allow='§'></iframe>")"""),
        ("a.cshtml", """@{ var a = @"\n<p></p>\n<iframe allow='§'></iframe>"; }"""),
        ("a.html", """{{ "<iframe allow='§'>" | safe }}"""),
        ("a.html", """<iframe allow="{{ a | default('§') }}">"""),
        ("a.html", "<!-- <iframe allow='§'> -->"),
        ("a.pug", 'iframe(allow="§")'),
        ("a.yaml", "a: [§"),
    ],
)
def test_a_literal_whose_quoting_is_in_doubt_is_left_alone(name, text):
    assert rewritten(name, text.replace("§", OLD), """a=("b") 'c'""") is None
