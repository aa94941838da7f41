"""The features that a permissions policy controls.

The first two sets are measured: `document.featurePolicy` of Chromium 156, asked in a page and in a cross-origin frame.
"""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


TOOLS = "tools"

# On in every frame unless a policy says otherwise.
DEFAULT_ALL = _names("""
    aria-notify browsing-topics ch-save-data ch-ua ch-ua-high-entropy-values ch-ua-mobile ch-ua-platform
    deferred-fetch-minimal gamepad interest-cohort media-playback-while-not-visible picture-in-picture
    private-state-token-issuance private-state-token-redemption storage-access sync-xhr unload
""")

# On in the page and its same-origin frames.
DEFAULT_SELF = _names("""
    accelerometer autoplay camera captured-surface-control ch-device-memory ch-downlink ch-dpr ch-ect
    ch-prefers-color-scheme ch-prefers-reduced-motion ch-prefers-reduced-transparency ch-rtt ch-ua-arch ch-ua-bitness
    ch-ua-form-factors ch-ua-full-version ch-ua-full-version-list ch-ua-model ch-ua-platform-version ch-ua-wow64
    ch-viewport-height ch-viewport-width ch-width clipboard-read clipboard-write compute-pressure
    cross-origin-isolated deferred-fetch digital-credentials-create digital-credentials-get display-capture
    encrypted-media fullscreen geolocation gyroscope hid identity-credentials-get idle-detection keyboard-map
    language-detector language-model local-fonts local-network local-network-access loopback-network magnetometer
    microphone midi on-device-speech-recognition otp-credentials payment publickey-credentials-create
    publickey-credentials-get screen-wake-lock serial speaker-selection summarizer tools translator usb
    window-management xr-spatial-tracking
""")

# Chromium has these on other platforms than Linux, with the same default of `self`.
OTHER_PLATFORMS = _names("bluetooth web-share")

ENFORCED = DEFAULT_ALL | DEFAULT_SELF | OTHER_PLATFORMS

# These affect only how a frame shows its own content. A video's embed code asks for them all.
PRESENTATIONAL = _names("""
    accelerometer autoplay clipboard-write encrypted-media fullscreen gyroscope picture-in-picture web-share
""")

# A frame that asks for one of these cannot do its job without it: a call, a map, a payment or a sign-in.
ESSENTIAL = _names("""
    camera display-capture geolocation microphone payment publickey-credentials-create publickey-credentials-get
""")

# Real names that are behind a flag, in a trial, for installed apps only, or in another browser or a specification.
ELSEWHERE = _names("""
    all-screens-capture ambient-light-sensor autofill battery controlled-frame device-attributes direct-sockets
    direct-sockets-private execution-while-not-rendered execution-while-out-of-viewport focus-without-user-activation
    haptics manual-text mediasession monetization navigation-override proofreader rewriter smart-card sub-apps
    sync-script usb-unrestricted vertical-scroll web-app-installation web-printing writer
""")

# Names that browsers or drafts once had, each with what took its place, if anything did.
RETIRED = {
    **dict.fromkeys(
        _names("""
            animations attribution-reporting document-domain document-write fenced-unpartitioned-storage-read
            font-display-late-swap join-ad-interest-group layout-animations lazyload legacy-image-formats
            loading-frame-default-eager notifications oversized-images private-aggregation push run-ad-auction
            shared-autofill shared-storage shared-storage-select-url unoptimized-images unoptimized-lossless-images
            unoptimized-lossy-images unsized-media vibrate
        """),
        "",
    ),
    "conversion-measurement": "",
    "speaker": "speaker-selection",
    "trust-token-redemption": "private-state-token-redemption",
    "vr": "xr-spatial-tracking",
    "wake-lock": "screen-wake-lock",
    "window-placement": "window-management",
    "xr": "xr-spatial-tracking",
}

# What people write when they mean a feature of another name.
MISTAKEN = {
    "fullscreen-api": "fullscreen",
    "allowfullscreen": "fullscreen",
    "geo": "geolocation",
    "location": "geolocation",
    "mic": "microphone",
    "model-context": TOOLS,
    "modelcontext": TOOLS,
    "webmcp": TOOLS,
    "web-mcp": TOOLS,
}
