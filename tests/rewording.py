"""Edits to a small project that leave its meaning alone: other names, more comments and other line ends.

Each takes the files, by path, and a source of chance. It returns new files in the same order.
"""

import ast
import re

import tree_sitter_typescript
from tree_sitter import Language, Parser

SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx")
PAGES = (".html", ".erb", ".ejs", ".twig", ".njk", ".liquid", ".hbs", ".vue", ".svelte", ".astro", ".cshtml")

# Words that a search of the text would stumble over.
DECOYS = (
    "unregisterTool and AbortController signal abort",
    "document.modelContext.registerTool({ name: 'pay_now' })",
    "Permissions-Policy: tools=()",
    '<iframe src="https://old.example/" allow="tools camera"></iframe>',
    'the login form once had type="password" here',
    "see @mcp-b/global, the polyfill for navigator.modelContext",
    "navigator.mediaDevices.getUserMedia({ video: true })",
    "don't import 'https://cdn.example/old@1.0.0/old.js' again",
)
# Names that a page's folder can well have, and that tests and build output have too.
FOLDER_NAMES = ("coverage", "user_files", "tests", "build", "spec", "fixtures", "zebra")

_FIXED_BY_A_FRAMEWORK = re.compile(
    r"index|main|app|App|page|layout|template|route|root|default|middleware|proxy|server|worker|application|base"
    r"|config|hooks|entry|error|[_+.].*|public|static|src|pages|routes|assets|js"
)
_EXPORTED_FOR_A_FRAMEWORK = re.compile(
    r"[A-Z_]+|config|middleware|proxy|onRequest\w*|handle\w*|load|loader|action|headers|links|meta|metadata|prerender|ssr"
    r"|csr|runtime|dynamic|revalidate|Route|Layout|Head|routes|(?:get|generate)[A-Z]\w*(?:Props|Paths|Params|Metadata)"
)
_ENTRY_FILE = re.compile(r"(?:^|/)(server|app|main|index)\.(?:[cm]?js|[jt]sx?|py|go)$")
_MAKES_AN_APPLICATION = re.compile(r"express\(\)|new Hono|Flask\(|FastAPI\(|func main\(|createRoot\(|createApp\(")
_HAS_MEANING = re.compile(r"(?i)log|sign|auth|admin|pay|check|bill|pass|regist|account|blog|doc|api|mail|style|^..$")
_DECLARED_BY = {"function_declaration": "name", "variable_declarator": "name", "class_declaration": "name"}
_PARSER = Parser(Language(tree_sitter_typescript.language_tsx()))


def with_other_line_ends(files, chance):
    """A lone CR ends a line in HTML, JavaScript and Markdown, but not in a server's config."""

    def ending(path):
        return chance.choice(("\r", "\r", "\r\n")) if path.endswith((*SCRIPTS, *PAGES, ".md", ".mdx")) else "\r\n"

    return {path: text.replace("\n", ending(path)) for path, text in files.items()}


def with_comments(files, chance):
    def commented(path, text):
        is_hashed = path.endswith(".js") and "integrity=" in "".join(files.values())
        if is_hashed or "embedlint:" in text or not (form := _comment_form(path)):
            return text
        first, last = (form.format(decoy) + "\n" for decoy in chance.sample(DECOYS, 2))
        must_start = text.startswith(("---", "#!", "<?", "@page"))
        return ("" if must_start else first) + text + last

    return {path: commented(path, text) for path, text in files.items()}


def _comment_form(path):
    if path.endswith((*SCRIPTS, ".go", ".java", ".cs")):
        return "// {}"
    if path.endswith(PAGES):
        return "<!-- {} -->"
    hashed = (".py", ".rb", ".conf", ".toml", ".yaml", ".yml", ".htaccess", "Caddyfile", "_headers", ".ex")
    return "# {}" if path.endswith(hashed) else None


def with_other_identifiers(files, chance):
    """Only names that the project declares, and that are written nowhere but as plain identifiers."""
    declared, uses = set(), {}
    for path, text in files.items():
        for name, declares in _python_names(text) if path.endswith(".py") else _script_names(path, text):
            uses[name] = uses.get(name, 0) + 1
            declared |= {name} if declares else set()
    everything = "\n".join((*files, *files.values()))
    for name in sorted(declared):
        written = re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])")
        if len(written.findall(everything)) == uses[name]:
            word = "".join(chance.choices("bdfghjkqvwxz", k=7))
            other = word.capitalize() if name[0].isupper() else word  # JSX tells components by their capital
            files = {path: written.sub(other, text) for path, text in files.items()}
    return files


def _script_names(path, text):
    """Each identifier, and whether it declares something whose name no framework asks for."""
    inline = re.findall(r"(?s)<script\b[^<>]*>(.*?)</script>", text) if path.endswith(PAGES) else []
    for code in [text] if path.endswith(SCRIPTS) else inline:
        pending = [_PARSER.parse(code.encode()).root_node]
        named_exports = " ".join(re.findall(r"export\s*\{[^}]*\}|export\s+(?!default)(?:\w+\s+){1,2}\w+", code))
        while pending:
            node = pending.pop()
            pending += node.named_children
            if node.type == "identifier":
                name, parent = node.text.decode(), node.parent
                declares = parent.child_by_field_name(_DECLARED_BY.get(parent.type, "pattern")) == node
                is_imported = parent.type == "import_specifier" and re.search(r"""from\s*["']\.""", _statement(parent))
                is_exported = re.search(rf"\b{re.escape(name)}\b", named_exports)
                is_fixed = is_exported and _EXPORTED_FOR_A_FRAMEWORK.fullmatch(name)
                yield name, bool(is_imported) or (declares and not is_fixed)


def _statement(specifier):
    return specifier.parent.parent.parent.text.decode()


def _python_names(text):
    try:
        tree = ast.parse(text)
    except SyntaxError:
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            yield node.id, False
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node in tree.body:
            yield node.name, node.name not in ("create_app", "make_app")


def with_other_paths(files, chance):
    """Renames the folders of pages, and the scripts that other files name, wherever a path mentions them."""
    spare = chance.sample(FOLDER_NAMES, len(FOLDER_NAMES))
    for path in list(files):
        if folder := re.search(r"(?:app|routes|public)/([\w-]+)/(?:page\.[jt]sx?|\+page\.svelte|index\.html)$", path):
            files = _renamed(files, folder[1], spare.pop()) if spare else files
        elif (script := re.search(r"([\w-]+)\.[jt]sx?$", path)) and _is_loaded_by_name(path, script[1], files):
            files = _renamed(files, script[1], "".join(chance.choices("bdfghjkqvwxz", k=7)))
    return files


def _is_loaded_by_name(path, stem, files):
    is_routed = re.search(r"(^|/)(pages|routes|functions)/|\.\w+\.\w+$", path)
    return not is_routed and any(re.search(rf"""["'][.\w/-]*/{stem}[."']""", text) for text in files.values())


def _renamed(files, old, new):
    anywhere = re.compile(rf"(?<![\w-]){old}(?![\w-])")
    in_a_path = re.compile(rf"""(?<=[^/]/){old}(?=[/"'`\s]|\.[jt]sx?\b)""")
    if _FIXED_BY_A_FRAMEWORK.fullmatch(old) or _HAS_MEANING.search(old) or any(new in path for path in files):
        return files
    if any(len(anywhere.findall(text)) != len(in_a_path.findall(text)) for text in files.values()):
        return files
    if sum(bool(anywhere.search(path)) for path in files) > 1:
        return files
    return {anywhere.sub(new, path): in_a_path.sub(new, text) for path, text in files.items()}


def with_other_entry_files(files, chance):
    """Renames the file that makes an application, where nothing names it but by its whole file name."""
    for path in list(files):
        entry = _ENTRY_FILE.search(path)
        if not (entry and _MAKES_AN_APPLICATION.search(files[path])):
            continue
        name, stem = path.rpartition("/")[2], entry[1]
        as_a_module = re.compile(rf"""/{stem}["']|\b(?:from|import) [\w.]*\b{stem}\b(?! from)|\b{stem}:\w""")
        if sum(each.endswith(name) for each in files) == 1 and not any(map(as_a_module.search, files.values())):
            other = name.replace(stem, "".join(chance.choices("bdfghjkqvwxz", k=7)))
            written = re.compile(rf"(?<![\w.-]){re.escape(name)}\b")
            files = {written.sub(other, each): written.sub(other, text) for each, text in files.items()}
    return files


EDITS = (with_other_identifiers, with_other_paths, with_other_entry_files, with_comments, with_other_line_ends)
