"""Libraries that use the camera, the microphone or another feature on the page's behalf."""

from embedlint.data.vendors.entry import Package, Use, Vendor

_CAMERA, _MICROPHONE = Use(features="camera"), Use(features="microphone")
_FULLSCREEN = Use(features="fullscreen")
_ZXING = ".decodeFromVideoDevice .decodeOnceFromVideoDevice .decodeFromConstraints .decodeOnceFromConstraints"

VENDORS = (
    Vendor(
        "html5-qrcode",
        packages={
            "html5-qrcode": Package(
                {
                    # It also reads pictures from files, which takes no camera.
                    "Html5Qrcode": _CAMERA._replace(only_if=r"\.(?:start|getCameras)\b"),
                    "Html5QrcodeScanner": _CAMERA,
                },
                global_name="Html5Qrcode",
            ),
            "Html5QrcodeScanner": Package({"default": _CAMERA}, global_name="Html5QrcodeScanner"),
        },
    ),
    Vendor("qr-scanner", packages={"qr-scanner": Package({"default": _CAMERA}, global_name="QrScanner")}),
    Vendor("ZXing", packages={"@zxing/browser @zxing/library": Package({_ZXING: _CAMERA}, global_name="ZXing")}),
    Vendor("react-qr-scanner", packages={"@yudiel/react-qr-scanner": Package({"Scanner": _CAMERA})}),
    Vendor("vue-qrcode-reader", packages={"vue-qrcode-reader": Package({"QrcodeStream": _CAMERA})}),
    Vendor("react-qr-reader", packages={"react-qr-reader": Package({"default QrReader": _CAMERA})}),
    Vendor("react-zxing", packages={"react-zxing": Package({"useZxing": _CAMERA})}),
    Vendor(
        "Quagga",
        packages={
            "@ericblade/quagga2": Package({"init": _CAMERA._replace(only_if="LiveStream")}, global_name="Quagga")
        },
    ),
    Vendor(
        "react-audio-voice-recorder",
        packages={"react-audio-voice-recorder": Package({"AudioRecorder useAudioRecorder": _MICROPHONE})},
    ),
    Vendor(
        "react-geolocated",
        packages={"react-geolocated": Package({"useGeolocated geolocated": Use(features="geolocation")})},
    ),
    Vendor(
        "Capacitor",
        packages={
            "@capacitor/geolocation": Package({".getCurrentPosition .watchPosition": Use(features="geolocation")})
        },
    ),
    Vendor(
        "vad-web",
        packages={
            "@ricky0123/vad-web": Package({".new": _MICROPHONE._replace(only_if="MicVAD", unless=r"[sS]tream\b")})
        },
    ),
    Vendor("Uppy", packages={"@uppy/webcam": Package({"default": _CAMERA}, passed_as_value=True)}),
    Vendor("react-webcam", packages={"react-webcam": Package({"default": _CAMERA})}),
    Vendor("react-speech-recognition", packages={"react-speech-recognition": Package({"startListening": _MICROPHONE})}),
    Vendor(
        "react-media-recorder",
        packages={
            "react-media-recorder": Package(
                {"useReactMediaRecorder ReactMediaRecorder": _MICROPHONE._replace(unless=r"audio\W+false")}
            )
        },
    ),
    Vendor("screenfull", packages={"screenfull": Package({"request toggle": _FULLSCREEN}, global_name="screenfull")}),
    Vendor(
        "VueUse",
        packages={
            "@vueuse/core": Package(
                {
                    "useGeolocation": Use(features="geolocation"),
                    "useSpeechRecognition": _MICROPHONE,
                    "useDisplayMedia": Use(features="display-capture"),
                    "useFullscreen": _FULLSCREEN,
                }
            )
        },
    ),
)
