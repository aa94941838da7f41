"""Libraries that make code, workers or styles while they run, which a CSP must allow by a keyword or a scheme."""

from embedlint.data.vendors.entry import EVAL, INLINE_STYLES, WEBASSEMBLY, Package, Use, Vendor

_EVAL, _WEBASSEMBLY = Use(compiles=EVAL), Use(compiles=WEBASSEMBLY)
_STYLES, _WORKER = Use(styles=INLINE_STYLES), Use(workers="blob:")

VENDORS = (
    Vendor(
        "Alpine.js",
        source="alpinejs, src/evaluator.js",
        loaders={"cdn.jsdelivr.net/npm/alpinejs unpkg.com/alpinejs": _EVAL},
        packages={"alpinejs": Package({"start": _EVAL._replace(unless_anywhere="@alpinejs/csp")})},
    ),
    Vendor("Ajv", packages={"ajv": Package({".compile": _EVAL._replace(unless="standalone")})}),
    Vendor(
        "Vega",
        packages={"vega-embed": Package({"default": _EVAL._replace(unless=r"\bast\b")}, global_name="vegaEmbed")},
    ),
    Vendor(
        "hash-wasm",
        packages={
            "hash-wasm": Package({"argon2id argon2Verify bcrypt scrypt md5 sha256 blake3 createSHA256": _WEBASSEMBLY})
        },
    ),
    Vendor(
        "sql.js",
        packages={"sql.js": Package({"default": _WEBASSEMBLY._replace(unless="sql-asm")}, global_name="initSqlJs")},
    ),
    Vendor("Pyodide", packages={"pyodide": Package({"loadPyodide": _WEBASSEMBLY})}),
    Vendor(
        "MediaPipe", packages={"@mediapipe/tasks-vision": Package({"FilesetResolver.forVisionTasks": _WEBASSEMBLY})}
    ),
    Vendor(
        "Shiki",
        packages={
            "shiki": Package(
                {
                    "createHighlighter codeToHtml codeToHast codeToTokens createOnigurumaEngine": _WEBASSEMBLY._replace(
                        unless="JavaScriptRegexEngine"
                    )
                }
            )
        },
    ),
    Vendor(
        "React-pdf",
        packages={"@react-pdf/renderer": Package({"pdf usePDF PDFViewer PDFDownloadLink BlobProvider": _WEBASSEMBLY})},
    ),
    Vendor(
        "Pagefind",
        packages={
            "@pagefind/default-ui": Package({"PagefindUI": _WEBASSEMBLY}),
            "PagefindUI": Package({"default": _WEBASSEMBLY}, global_name="PagefindUI"),
        },
    ),
    Vendor("canvas-confetti", packages={"canvas-confetti": Package({"default": _WORKER})}),
    Vendor("heic2any", packages={"heic2any": Package({"default": _WORKER})}),
    Vendor(
        "Tailwind's browser build",
        source="@tailwindcss/browser",
        loaders={
            "cdn.tailwindcss.com cdn.jsdelivr.net/npm/@tailwindcss/browser unpkg.com/@tailwindcss/browser": _STYLES
        },
    ),
    Vendor("Mermaid", packages={"mermaid": Package({"render run": _STYLES}, global_name="mermaid")}),
    Vendor(
        "Angular",
        packages={
            "@angular/platform-browser": Package({"bootstrapApplication": _STYLES}),
            "@angular/platform-browser-dynamic": Package({"platformBrowserDynamic": _STYLES}),
        },
    ),
)
