"""This module determines which template language a file is written in, by the end of its name."""

from __future__ import annotations

# Jinja, Django, Twig, Liquid, Nunjucks, Handlebars, Go and their kin. A `.html` file may be in any of them.
COMMON = ""

# The first ending that fits decides.
LANGUAGES = {
    "blade": (".blade.php",),
    "php": (".php", ".phtml"),
    "erb": (".erb", ".ecr"),
    "ejs": (".ejs", ".eta"),
    "razor": (".cshtml", ".razor"),
    "vue": (".vue",),
    "svelte": (".svelte",),
    "astro": (".astro",),
    "heex": (".heex", ".eex", ".leex"),
    "templ": (".templ",),
    "jsp": (".jsp", ".jspf", ".jspx", ".gsp", ".aspx", ".ascx", ".master"),  # code in `<% %>`, and tag libraries
    "freemarker": (".ftl", ".ftlh"),
    "smarty": (".tpl", ".latte"),
    "haml": (".haml",),
    "slim": (".slim",),
    "pug": (".pug", ".jade"),
    COMMON: (
        *(".html", ".htm", ".xhtml", ".shtml", ".webc"),
        *(".jinja", ".jinja2", ".j2", ".djhtml", ".twig", ".liquid", ".njk", ".nunjucks", ".tera", ".peb", ".vto"),
        *(".hbs", ".handlebars", ".mustache", ".gohtml", ".gotmpl", ".tmpl"),
    ),
}
COMPONENTS = ("vue", "svelte", "astro")
INDENTED = ("haml", "slim", "pug")
# The properties with which a polymorphic component is told which element to render.
TAG_PROPERTIES = ("as", "component", "tag", "is", "this", "element")
MARKDOWN_SUFFIXES = (".md", ".mdx", ".markdown", ".svx")
# Templates and documents that are not read. One that may hold a frame or a script is named as unchecked.
UNREAD = (
    *(".mako", ".mak", ".pt", ".cheetah", ".vm", ".vtl", ".jte", ".kte", ".ssp", ".scaml", ".asp", ".vbhtml", ".cfm"),
    *(".marko", ".edge", ".dust", ".dot", ".swig", ".riot", ".gjs", ".gts", ".mdoc", ".volt", ".ctp", ".ss", ".inc"),
    *(".leaf", ".stencil", ".hamlet", ".tt", ".tt2", ".ep", ".mas", ".qtpl", ".plush", ".jet", ".sface", ".rhtml"),
    *(".xsl", ".xslt", ".tag", ".tagx", ".dtl", ".rml"),
)


def language_of(path: str) -> str:
    path = path.lower()
    return next((name for name, suffixes in LANGUAGES.items() if path.endswith(suffixes)), COMMON)
