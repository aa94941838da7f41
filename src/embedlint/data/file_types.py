"""These are the endings of files that hold no text, and that nothing needs to open."""

MEDIA_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".ico", ".bmp", ".tif", ".tiff", ".psd", ".xcf", ".blend"),
    *(".woff", ".woff2", ".ttf", ".otf", ".eot", ".mp3", ".mp4", ".webm", ".mov", ".wav", ".ogg"),
    *(".pdf", ".doc", ".docx", ".xls", ".xlsx", ".pptx", ".odt", ".ods", ".mo"),
)
BINARY_SUFFIXES = (*MEDIA_SUFFIXES, ".gz", ".zip", ".jar", ".wasm", ".dll", ".so", ".bin")
