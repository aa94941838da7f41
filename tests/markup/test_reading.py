import random
from itertools import pairwise

import pytest

from embedlint import markup
from embedlint.core.content import Field, Frame, Include, Script, Tool
from embedlint.core.source import Source
from embedlint.parsers.templates import tokens_of
from embedlint.parsers.templates.masks import Template

# For each language: a file name, an expression that holds quotes or `>`, a comment, and a condition.
LANGUAGES = {
    "a.html": ('{{ f("a>b") }}', "{# % #}", "{% if n > 1 %}%{% endif %}"),
    "a.twig": ('{{ id|default("x") }}', "{# % #}", "{% if n > 1 %}%{% endif %}"),
    "a.liquid": ('{{ id | append: ">" }}', "{% comment %}%{% endcomment %}", "{%- unless a -%}%{%- endunless -%}"),
    "a.hbs": ('{{lookup a "b"}}', "{{!-- % --}}", "{{#if a}}%{{/if}}"),
    "a.gohtml": ('{{ printf "%s" .Id }}', "{{/* % */}}", "{{ if gt .N 1 }}%{{ end }}"),
    "a.html.erb": ('<%= h("a>b") %>', "<%# % %>", "<% if n > 1 %>%<% end %>"),
    "a.ejs": ('<%= a["b"] %>', "<%# % %>", "<% if (n > 1) { %>%<% } %>"),
    "a.php": ('<?= $a->b("?>") ?>', "<?php /* % */ ?>", "<?php if ($n > 1): ?>%<?php endif; ?>"),
    "a.blade.php": ('{{ $a->b("c") }}', "{{-- % --}}", "@if($n > 1) % @endif"),
    "a.cshtml": ('@Model.Get("a>b")', "@* % *@", "@if (n > 1) { % }"),
    "a.svelte": ('{f("a>b")}', "<!-- % -->", "{#if n > 1}%{/if}"),
}
FRAME = '<iframe src="https://w.example/" allow="tools"></iframe>'


def read(name, text, kind=object):
    return [item for item in markup.read(Source(name, text)) if isinstance(item, kind)]


def around(syntax, inside):
    before, _, after = (
        syntax.partition(" % ")
        if " % " in syntax
        else syntax.replace("}%{", "}\0{").replace(">%<", ">\0<").partition("\0")
    )
    return f"{before} {inside} {after}"


@pytest.mark.parametrize("name", LANGUAGES)
def test_expression_in_an_attribute(name):
    text = f'<p>é😀</p>\r\n<iframe title="é" src="https://w.example/{LANGUAGES[name][0]}" allow="tools"></iframe>'
    (frame,) = read(name, text, Frame)
    assert (frame.src.shown, frame.allow.value, frame.allow.span.text) == ("https://w.example/…", "tools", "tools")
    assert (frame.allow.span.line, frame.allow.span.column) == (2, text.splitlines()[1].index("tools") + 1)


@pytest.mark.parametrize("name", LANGUAGES)
def test_comments_hide_and_conditions_mark(name):
    _, comment, condition = LANGUAGES[name]
    frames = read(name, "\n".join([around(comment, FRAME), around(condition, FRAME), FRAME]), Frame)
    assert [(frame.span.line, frame.conditional) for frame in frames] == [(2, True), (3, False)]


def test_attribute_behind_a_condition_is_unknown():
    (script,) = read("a.html", '<script src="/a.js" {% if live %}integrity="sha256-x"{% endif %}></script>', Script)
    assert not script.integrity.known


def test_upper_case_entities_and_odd_spacing():
    (frame,) = read("a.html", "<IFRAME\tALLOW\n=\n'tools &#39;self&#39;' SRC=/a?b=1&amp;c></IFRAME>", Frame)
    assert (frame.src.value, frame.allow.value) == ("/a?b=1&c", "tools 'self'")


@pytest.mark.parametrize(
    ("name", "text", "target"),
    [
        ("a.html", '{% extends "shop/base.html" %}', "shop/base.html"),
        ("a.hbs", "{{> header}}", "header"),
        ("a.ejs", "<%- include('parts/head') %>", "parts/head"),
        ("a.html.erb", '<%= render partial: "shared/chat" %>', "shared/chat"),
        ("a.blade.php", "@extends('layouts.app')", "layouts/app"),
        ("a.php", "<?php require __DIR__ . '/head.php'; ?>", "head.php"),
        ("a.cshtml", '@{ Layout = "_Layout"; }', "_Layout"),
        ("a.html", "---\nlayout: default\n---\n", "default"),
        ("a.html", '{% include "shop:templates/nav.html" %}', "shop/templates/nav.html"),
    ],
)
def test_includes(name, text, target):
    assert [include.target.value for include in read(name, text, Include)] == [target]


def test_a_php_include_takes_no_arguments_from_later_statements():
    code = "<?php get_template_part('card', null, ['src' => 'a']); $other = ['src' => 'b'];"
    assert [include.arguments for include in read("a.php", code, Include)] == [(("src", "a"),)]


def test_a_semicolon_in_a_string_or_comment_does_not_end_a_php_include():
    code = "<?php get_template_part('card', null, ['allow' => 'camera; tools', /* it's; */ 'src' => 'a']); $b = 'c';"
    expected = (("allow", "camera; tools"), ("src", "a"))
    assert [include.arguments for include in read("a.php", code, Include)] == [expected]


def test_form_tool_and_secret_fields():
    text = """<form toolname="pay" tooldescription="Pay." toolautosubmit>
        <input name="card" autocomplete="cc-number"><input type="hidden" name="csrf"></form>
        <input autocomplete="new-password" name="search"><input type="PASSWORD">"""
    (tool,) = read("a.html", text, Tool)
    assert (tool.name, [(field.name, field.secret) for field in tool.fields]) == ("pay", [("card", "card")])
    assert [field.secret for field in read("a.html", text, Field)] == ["card", "password"]


PIECES = [
    *(piece for syntax in LANGUAGES.values() for written in syntax for piece in written.split(" ")),
    *(FRAME, "<script>", "</script>", '<script src="', '"', "'", ">", "<", "\r\n", "\n", "\r", "é", "😀", "---\n"),
    *("{% block a %}", "{% endblock %}", "<form toolname=a>", "<input type=password", "<iframe srcdoc='", "\udce9"),
]


@pytest.mark.parametrize("name", [*LANGUAGES, "a.vue", "a.astro"])
def test_masking_keeps_offsets_in_any_text(name):
    chance = random.Random(name)
    for _ in range(150):
        source = Source(name, " ".join(chance.choices(PIECES, k=chance.randint(1, 25))))
        tokens = tokens_of(source)
        assert all(one.start < one.end <= other.start for one, other in pairwise(tokens))
        template = Template(source, tokens)
        assert len(template.html) == len(template.code.text) == len(source.text)
        for item in markup.read(source):
            if isinstance(item, Frame):
                assert item.span.text.startswith("<iframe"), source.text
