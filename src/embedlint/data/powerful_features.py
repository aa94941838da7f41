"""The features that `embedlint policy` switches off, and the signs that code which was not followed may need one.

Features that players and editors use without asking, such as `fullscreen`, `autoplay` and the clipboard, keep the
browser's default.
"""

from __future__ import annotations

from typing import NamedTuple

from embedlint.data.features import TOOLS

POWERFUL = (
    *(TOOLS, "camera", "microphone", "display-capture", "geolocation", "payment"),
    *("publickey-credentials-create", "publickey-credentials-get", "usb", "serial", "hid", "bluetooth", "midi"),
    *("accelerometer", "gyroscope", "magnetometer", "xr-spatial-tracking"),
)


class Sign(NamedTuple):
    features: str
    code: str = ""  # a pattern for a script or a template
    packages: str = ""  # a pattern for a part of a dependency's name, or of a script's URL
    frames: str = ""  # the origins of the frames that get the feature; `*` where they are not known


_PASSKEYS = "publickey-credentials-create publickey-credentials-get"
_MOTION = "accelerometer gyroscope magnetometer"
_CALL = "camera microphone display-capture"

SIGNS = (
    Sign(TOOLS, r"\.modelContext\b|\btoolname=", "web-?mcp|@mcp-b/"),
    Sign("camera microphone", r"[gG]etUserMedia\b"),
    Sign(
        "camera", "", "webcam|camera|zxing|quagga|jsqr|qr-?(?:code-?)?(?:scan|reader)|html5-qrcode|barcode-(?:scan|det)"
    ),
    Sign(
        "microphone",
        r"SpeechRecognition\b",
        "(?:audio|voice|mic|opus)-?recorder|speech-(?:recog|sdk)|vad-(?:web|react)",
    ),
    Sign("display-capture", r"getDisplayMedia\b", "screen-capture|@sentry.{1,20}feedback"),
    Sign(_CALL, "", "webrtc|livekit|opentok|twilio-video|agora-rtc|peerjs|simple-peer|mediasoup|recordrtc|chime-sdk"),
    Sign(_CALL, "JitsiMeetExternalAPI", "jitsi|daily-co|whereby|@zoom/", frames="*"),
    Sign(
        "geolocation",
        r"navigator\??\.geolocation|geolocation\??\.(?:get|watch)|[gG]eolocateControl|[cC]ontrol\.locate|\.locate\(\{",
        "geolocat|locatecontrol",
    ),
    Sign("payment", r"\bPaymentRequest\(|ApplePaySession"),
    Sign("payment", r"\.paymentRequest\(", r"stripe-js|js\.stripe", "https://js.stripe.com https://*.js.stripe.com"),
    Sign(
        "payment",
        r"pay\.google\.com|paypal\.com/(?:sdk|web-sdk)",
        r"braintree-?(?:web|gateway)|adyen-web|paypal-js|google-pay|paddle(?:-js|\.js)|razorpay\.com"
        r"|squarecdn|chargebee(?:-js|\.com)|lemon\.js|recurly\.(?:js|com)",
        frames="*",
    ),
    Sign(_PASSKEYS, r"navigator\??\.credentials\b|PublicKeyCredential", "webauthn|passkey|fido2|@clerk/|hanko"),
    Sign("usb", r"navigator\.usb\b", "webusb|@trezor/"),
    Sign("serial", r"navigator\.serial\b", "web-?serial|esptool-js|esp-web-tools"),
    Sign("hid", r"navigator\.hid\b", "webhid"),
    Sign("bluetooth", r"navigator\.bluetooth\b", "web-?bluetooth|web-ble"),
    Sign("midi", r"requestMIDIAccess\b", "webmidi"),
    Sign(_MOTION, r"""["']device(?:motion|orientation)|new \w*(?:Accelerometer|Gyroscope|Magnetometer|Sensor)\("""),
    Sign(
        f"xr-spatial-tracking {_MOTION}", r"navigator\.xr\b|\b[VAX]RButton\b", r"\baframe|webxr|three/xr|model-viewer"
    ),
)
