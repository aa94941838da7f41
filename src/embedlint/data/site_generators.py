"""Site generators that publish Markdown: how to know each, where its pages are, and how it reads them.

From each one's documentation of its folders and its Markdown.
"""

from __future__ import annotations

import re

from embedlint.core.records import value_record


@value_record
class Dialect:
    raw_html: bool = True  # false where markup among the prose is dropped
    jsx: bool = False  # MDX
    templated: bool = False  # Liquid, Nunjucks, Tera or Hugo's shortcodes run first
    indented_code: bool = True
    admonitions: bool = False  # `!!! note` and `=== "Tab"`, with an indented body
    own_scripts: bool = False  # an inline script is the component's code, as in Vue and Svelte
    # Hugo's paired shortcodes, by what their templates do with the body. For any other the name has to tell.
    raw_shortcodes: frozenset[str] = frozenset()
    code_shortcodes: frozenset[str] = frozenset()
    prose_shortcodes: frozenset[str] = frozenset()
    frames: tuple[tuple[str, str, str], ...] = ()  # as in `HUGO_FRAMES`

    def passes_on(self, shortcode: str) -> bool:
        return shortcode in self.raw_shortcodes or self._is_named(shortcode, "html|raw|unsafe")

    def escapes(self, shortcode: str) -> bool:
        return shortcode in self.code_shortcodes or self._is_named(shortcode, "highlight|code|example|snippet|^tab$")

    def _is_named(self, shortcode: str, words: str) -> bool:
        is_known = shortcode in self.raw_shortcodes | self.code_shortcodes | self.prose_shortcodes
        return not is_known and bool(re.search(words, shortcode))


MDX = Dialect(jsx=True)
PLAIN = Dialect()
COMPONENT = Dialect(own_scripts=True)


@value_record
class Generator:
    name: str
    config: str  # a pattern for the end of its config's path, less the ending; what comes before is its folder
    folders: tuple[tuple[str, str | None], ...]  # where pages are, each with its route, or None if code gives them one
    dialect: Dialect = PLAIN
    proof: str = ""  # a pattern that the config must hold, where its name is a common one
    source_key: str = ""  # the setting that names another folder in place of the first
    drafts: str = r"draft\s*[:=]\s*true"  # in front matter
    ending: str = "/"  # of a page's route
    lowers_names: bool = False  # it makes a slug of a file's name, so capitals do not reach the route
    in_application: bool = False  # its pages are served with the rest of the package


_TEMPLATED = Dialect(templated=True)
_AT_ROOT = (("", "/"),)
_CONTENT = (("content", "/"),)

CONFIG_ENDINGS = (".js", ".mjs", ".cjs", ".ts", ".mts", ".toml", ".yaml", ".yml", ".json", ".py")
# Of two that fit one config, the first is meant, unless it is a part of an application.
GENERATORS = (
    Generator(
        "Docusaurus",
        r"docusaurus\.config",
        (("docs", "/docs/"), ("src/pages", "/"), ("blog", None), ("versioned_docs", None), ("i18n", None)),
        MDX,
        ending="",
    ),
    Generator("Zola", "(?:config|zola)", _CONTENT, _TEMPLATED, r"(?m)^base_url\s*=", lowers_names=True),
    Generator("Hugo", "(?:config/_default/)?hugo", _CONTENT, _TEMPLATED, source_key="contentDir"),
    Generator(
        "Hugo",
        "(?:config/_default/)?config",
        _CONTENT,
        _TEMPLATED,
        r'(?m)^\s{0,2}"?base(URL|url)"?\s*[:=]',
        "contentDir",
    ),
    Generator("Hexo", "_config", (("source", "/"),), _TEMPLATED, r"(?m)^(source_dir|new_post_name):", "source_dir"),
    Generator(
        "Jekyll", "_config", _AT_ROOT, _TEMPLATED, source_key="source", drafts=r"published:\s*false", ending=".html"
    ),
    Generator(
        "Eleventy",
        r"(?:\.eleventy|eleventy\.config)",
        _AT_ROOT,
        Dialect(templated=True, indented_code=False),
        source_key="input",
        drafts=r"permalink:\s*false",
    ),
    Generator("MkDocs", "(?:mkdocs|zensical)", (("docs", "/"),), Dialect(admonitions=True), source_key="docs_dir"),
    Generator("VitePress", r"\.vitepress/config(?:/index)?", _AT_ROOT, COMPONENT, source_key="srcDir", ending=".html"),
    Generator("VuePress", r"\.vuepress/config", _AT_ROOT, COMPONENT, ending=".html"),
    Generator("Rspress", r"rspress\.config", (("docs", "/"),), ending=".html"),
    Generator("mdBook", "book", (("src", "/"),), proof=r"(?m)^\[book\]", source_key="src", ending=".html"),
    Generator("Pelican", "pelicanconf", (("content", None),), source_key="PATH"),
    Generator("Gatsby", "gatsby-config", (("src/pages", "/"), ("content", None), ("src/content", None))),
    Generator(
        "Starlight",
        r"astro\.config",
        (("src/content/docs", "/"),),
        proof="@astrojs/starlight",
        lowers_names=True,
        in_application=True,
    ),
    Generator(
        "Astro", r"astro\.config", (("src/pages", None), ("src/content", None), ("src/data", None)), in_application=True
    ),
    Generator("Nuxt Content", r"nuxt\.config", (("content", None),), proof="@nuxt/content|docus", in_application=True),
    Generator("mdsvex", r"(?:svelte|vite)\.config", (("src", None),), COMPONENT, "mdsvex", in_application=True),
    Generator("Nextra", r"next\.config", (("content", None), ("pages", None)), MDX, "nextra", in_application=True),
)

# With one of these packages, an application renders the MDX files in its folder.
MDX_PACKAGES = (
    r"@next/mdx|next-mdx-remote|@mdx-js/|mdx-bundler|contentlayer|fumadocs|nextra|velite|@content-collections"
    r"|@astrojs/mdx|gatsby-plugin-mdx|vocs"
)

# Files for the readers of a repository, which some generators publish too.
REPOSITORY_NOTES = frozenset(
    {"readme", "changelog", "contributing", "code_of_conduct", "license", "agents", "claude", "pull_request_template"}
)

# What Hugo's own shortcodes put in a page: the name, the frame's address up to the video's id, and its `allow`.
HUGO_FRAMES = (
    (
        "youtube",
        "https://www.youtube.com/embed/",
        "accelerometer; autoplay; clipboard-write; encrypted-media; gyroscope; picture-in-picture; web-share",
    ),
    ("vimeo", "https://player.vimeo.com/video/", "fullscreen"),
)
