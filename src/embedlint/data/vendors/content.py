"""Editors, fonts, icons and other libraries that fetch a part of themselves from someone else's host."""

from embedlint.core.values import HOLE
from embedlint.data.vendors.entry import WEBASSEMBLY, Package, Use, Vendor

_MONACO_FILES = f"https://cdn.jsdelivr.net/npm/monaco-editor@{HOLE}/min/vs"
_MONACO = Use(
    f"{_MONACO_FILES}/loader.js",
    styles=f"{_MONACO_FILES}/editor/editor.main.css",
    unless_anywhere=r"[lL]oader\.config\(|\bpaths\s*:\s*\{\s*vs\b",
)
_TINYMCE = Use(
    f"https://cdn.tiny.cloud/1/{HOLE}", unless_anywhere=r"""tinymceScriptSrc|tinymce-script-src|["']tinymce["'/]"""
)
_OWN_FONTS = Use(fonts=f"/{HOLE}")
_ICON_SETS = (
    "cdnjs.cloudflare.com/ajax/libs/font-awesome/ cdnjs.cloudflare.com/ajax/libs/bootstrap-icons/"
    " use.fontawesome.com/releases/ cdn.jsdelivr.net/npm/@fortawesome/fontawesome-free"
    " cdn.jsdelivr.net/npm/bootstrap-icons cdn.jsdelivr.net/npm/katex"
    " maxcdn.bootstrapcdn.com/font-awesome/ stackpath.bootstrapcdn.com/font-awesome/"
)

VENDORS = (
    Vendor(
        "Monaco",
        packages={
            "@monaco-editor/react": Package({"default Editor DiffEditor useMonaco": _MONACO}),
            "@monaco-editor/loader": Package({"init": _MONACO}),
            "@guolao/vue-monaco-editor": Package({"default VueMonacoEditor VueMonacoDiffEditor": _MONACO}),
        },
    ),
    Vendor(
        "Tiny Cloud",
        "cdn.tiny.cloud",
        packages={"@tinymce/tinymce-react @tinymce/tinymce-vue": Package({"default Editor": _TINYMCE})},
    ),
    Vendor(
        "CKEditor",
        packages={
            "ckeditor4-react": Package(
                {"CKEditor": Use(f"https://cdn.ckeditor.com/{HOLE}/ckeditor.js", unless="editorUrl")}
            )
        },
    ),
    Vendor(
        "Unlayer",
        "editor.unlayer.com",
        packages={
            "react-email-editor": Package(
                {"default EmailEditor": Use("https://editor.unlayer.com/embed.js", unless="scriptUrl")}
            )
        },
    ),
    Vendor(
        "StackBlitz",
        packages={
            "@stackblitz/sdk": Package(
                {
                    "embedProject embedProjectId embedGithubProject": Use(
                        frame=f"https://stackblitz.com/{HOLE}", unless="origin"
                    )
                }
            )
        },
    ),
    Vendor(
        "Sandpack",
        packages={
            "@codesandbox/sandpack-react": Package(
                {"Sandpack SandpackPreview": Use(frame=f"https://*.codesandbox.io/{HOLE}", unless="bundlerURL")}
            )
        },
    ),
    Vendor(
        "drei",
        packages={
            "@react-three/drei": Package(
                {
                    "Environment": Use(
                        connects=f"https://raw.githack.com/{HOLE}", only_if=r"<Environment\b[^>]*\bpreset="
                    )
                }
            )
        },
    ),
    Vendor(
        "Spline",
        packages={
            "@splinetool/react-spline": Package(
                {"default": Use(connects="https://prod.spline.design", only_if=r"prod\.spline\.design")}
            )
        },
    ),
    Vendor(
        "Emoji Mart",
        packages={
            "@emoji-mart/react": Package(
                {
                    "default": Use(
                        connects=f"https://cdn.jsdelivr.net/npm/{HOLE}",
                        unless_anywhere="@emoji-mart/data",
                        unless=r"\bdata\b",
                    )
                }
            )
        },
    ),
    Vendor(
        "tldraw",
        packages={
            "tldraw": Package(
                {
                    "Tldraw": Use(
                        connects="https://cdn.tldraw.com",
                        images="https://cdn.tldraw.com",
                        fonts="https://cdn.tldraw.com",
                        unless_anywhere="[aA]ssetUrls|setDefaultCdnBaseUrl",
                    )
                }
            )
        },
    ),
    Vendor(
        "Twemoji",
        packages={
            "@twemoji/api": Package(
                {"parse": Use(images=f"https://cdn.jsdelivr.net/gh/{HOLE}", unless=r"\b(?:base|callback)\b")}
            )
        },
    ),
    Vendor(
        "react-country-flag",
        packages={
            "react-country-flag": Package(
                {
                    "default ReactCountryFlag": Use(
                        images=f"https://cdn.jsdelivr.net/gh/{HOLE}", only_if=r"<\w*Flag\b[^>]*\ssvg\b", unless="cdnUrl"
                    )
                }
            )
        },
    ),
    Vendor("qrcode", packages={"qrcode": Package({"toDataURL": Use(images="data:", only_if=r"<(?:img|Image)\b")})}),
    Vendor(
        "Cloudinary",
        "upload-widget.cloudinary.com",
        packages={
            "next-cloudinary": Package(
                {"CldUploadWidget CldUploadButton": Use("https://upload-widget.cloudinary.com/global/all.js")}
            )
        },
    ),
    Vendor(
        "dotLottie",
        packages={
            "@lottiefiles/dotlottie-web @lottiefiles/dotlottie-react @lottiefiles/dotlottie-vue": Package(
                {
                    "DotLottie DotLottieReact DotLottieVue": Use(
                        connects=f"https://cdn.jsdelivr.net/npm/{HOLE}|https://unpkg.com/{HOLE}",
                        compiles=WEBASSEMBLY,
                        unless_anywhere="setWasmUrl",
                    )
                }
            )
        },
    ),
    Vendor(
        "Rive",
        packages={
            "@rive-app/canvas @rive-app/react-canvas": Package(
                {
                    "default Rive useRive": Use(
                        connects=f"https://unpkg.com/{HOLE}|https://cdn.jsdelivr.net/npm/{HOLE}",
                        compiles=WEBASSEMBLY,
                        unless_anywhere="setWasm(?:Url|Binary)",
                    )
                }
            )
        },
    ),
    Vendor(
        "Tesseract.js",
        packages={
            "tesseract.js": Package(
                {"createWorker recognize": Use(workers="blob:", compiles=WEBASSEMBLY, unless="workerBlobURL")},
                global_name="Tesseract",
            )
        },
    ),
    Vendor(
        "emoji-picker-react",
        packages={
            "emoji-picker-react": Package(
                {"default": Use(images=f"https://cdn.jsdelivr.net/npm/{HOLE}", unless="emojiStyle|getEmojiUrl")}
            )
        },
    ),
    Vendor(
        "Iconify",
        packages={
            "@iconify/react @iconify/vue @iconify/svelte": Package(
                {
                    "default Icon": Use(
                        connects="https://api.iconify.design",
                        only_if=r"""\sicon=["'][\w-]+:""",
                        unless_anywhere=r"\badd(?:Collection|Icon|APIProvider)\(|virtual:|@iconify/\w+/offline",
                    )
                }
            )
        },
    ),
    Vendor(
        "Google Fonts",
        source="spatie/laravel-csp, src/Presets/GoogleFonts.php",
        packages={
            "webfontloader": Package(
                {"load": Use(styles="https://fonts.googleapis.com/css", only_if=r"\bgoogle\s*:")}, global_name="WebFont"
            )
        },
        loaders={"fonts.googleapis.com/css fonts.googleapis.com/icon": Use(fonts=f"https://fonts.gstatic.com/{HOLE}")},
    ),
    Vendor(
        "Bunny Fonts", source="spatie/laravel-csp, src/Presets/BunnyFonts.php", loaders={"fonts.bunny.net": _OWN_FONTS}
    ),
    Vendor(
        "this stylesheet",
        source="each of these stylesheets names its fonts by a relative URL",
        loaders={_ICON_SETS: _OWN_FONTS._replace(only_if=r"\.css\b")},
    ),
    Vendor(
        "Adobe Fonts",
        source="spatie/laravel-csp, src/Presets/AdobeFonts.php",
        loaders={
            "use.typekit.net": _OWN_FONTS._replace(
                styles=f"https://p.typekit.net/{HOLE}", only_if=r"typekit\.net/\w+\.css"
            )
        },
    ),
    Vendor(
        "Bootstrap",
        source="its stylesheet draws these components with `data:` images",
        loaders={
            "cdn.jsdelivr.net/npm/bootstrap@5": Use(
                images="data:",
                only_if=r"\b(?:navbar-toggler-icon|form-select|form-check-input|btn-close|accordion-button)\b",
            )
        },
    ),
)
