"""The words of Content Security Policy. https://www.w3.org/TR/CSP3/"""

SOURCE_LISTS = (
    *("default-src", "script-src", "script-src-elem", "script-src-attr", "style-src", "style-src-elem"),
    *("style-src-attr", "img-src", "font-src", "media-src", "connect-src", "object-src", "frame-src", "child-src"),
    *("worker-src", "manifest-src", "fenced-frame-src", "base-uri", "form-action", "frame-ancestors"),
)
DIRECTIVES = (
    *SOURCE_LISTS,
    *("sandbox", "report-uri", "report-to", "upgrade-insecure-requests", "block-all-mixed-content"),
    *("require-trusted-types-for", "trusted-types", "treat-as-public-address", "webrtc"),
)
HEADER_ONLY = ("frame-ancestors", "sandbox", "report-uri")  # ignored in <meta>

# Directives that browsers or drafts once had. They were right when they were written, and do no harm.
RETIRED = (
    *("prefetch-src", "navigate-to", "plugin-types", "referrer", "reflected-xss", "require-sri-for", "disown-opener"),
)
# What people write when they mean a directive whose spelling is not the nearest.
MISTAKEN = {"image-src": "img-src", "iframe-src": "frame-src", "css-src": "style-src", "js-src": "script-src"}

KEYWORDS = (
    *("self", "none", "unsafe-inline", "unsafe-eval", "wasm-unsafe-eval", "wasm-eval", "strict-dynamic"),
    *("unsafe-hashes", "report-sample", "report-sha256", "report-sha384", "report-sha512", "trusted-types-eval"),
    *("inline-speculation-rules", "unsafe-allow-redirects", "unsafe-webtransport-hashes"),
)
SCHEMES = ("http", "https", "data", "blob", "ws", "wss", "filesystem", "mediastream")

# Anyone can publish a script on these, through a package registry or a repository.
PUBLIC_SCRIPT_HOSTS = (
    *("cdn.jsdelivr.net", "*.jsdelivr.net", "unpkg.com", "esm.sh", "esm.run", "cdn.skypack.dev", "raw.githack.com"),
    *("*.github.io", "*.cloudfront.net", "*.amazonaws.com", "*.vercel.app", "*.netlify.app", "*.pages.dev"),
)
