"""Vendors of video, sound, calls and maps."""

from embedlint.core.values import HOLE
from embedlint.data.vendors.entry import Embed, Package, Use, Vendor

_CALL = "camera microphone"
_CAMERA, _MICROPHONE, _SCREEN = Use(features="camera"), Use(features="microphone"), Use(features="display-capture")
_PUBLISHER = Use(features=_CALL, unless=r"(?:video|audio)Source\W+(?:null|false)")
_PLAYER = f"https://www.youtube.com/embed/{HOLE} https://www.youtube-nocookie.com/embed/{HOLE}"
_LITE_PLAYER = Use(frame=" ".join(_PLAYER.split()[::-1]), images=f"https://i.ytimg.com/{HOLE}")
_WATCHED = r"https://www.youtube.com/embed/\1"
_MAPS = Use(scripts="https://maps.googleapis.com/maps/api/js")
_MAP_CONTROLS = {"GeolocateControl": Use(features="geolocation")}
_MAPBOX = Use(
    connects=f"https://api.mapbox.com/{HOLE} https://events.mapbox.com",
    workers="blob:",
    only_if="mapbox://",
    unless_anywhere=r"worker(?:Url|Class)",
)
_MAPLIBRE = Use(workers="blob:", unless_anywhere="setWorkerUrl|maplibre-gl-csp", before_version=6)
_MUX = Use(connects=f"https://stream.mux.com/{HOLE}", media="blob:", unless="customDomain")

VENDORS = (
    Vendor(
        "YouTube",
        "youtube.com youtube-nocookie.com",
        stock="youtube.com youtube-nocookie.com",
        source="github.com/searxng/searxng/pull/5858 (referrer), github.com/TASVideos/tasvideos/issues/1852 (COEP), "
        "github.com/youtube/api-samples/issues/140 (watch pages)",
        loaders={
            "youtube.com/iframe_api youtube.com/player_api": Use(f"https://www.youtube.com/s/player/{HOLE}", _PLAYER)
        },
        embeds={"youtube.com/embed youtube-nocookie.com/embed": Embed(referrer=True, lacks_coep=True)},
        refusals={
            r"(?:m\.)?youtube\.com/watch\?(?:.*&)?v=([^&]+)": _WATCHED,
            r"(?:youtu\.be|(?:m\.)?youtube\.com/(?:shorts|live))/(?!embed/)([\w-][^/?]*)": _WATCHED,
            r"youtube\.com/playlist\?(?:.*&)?list=([^&]+)": r"https://www.youtube.com/embed/videoseries?list=\1",
        },
        packages={
            "react-youtube youtube-player": Package({"default": Use(scripts="https://www.youtube.com/iframe_api")}),
            "react-player": Package(
                {
                    "default": Use(
                        "https://www.youtube.com/iframe_api", only_if=r"react-player/youtube|youtube\.com/|youtu\.be/"
                    )
                }
            ),
            "react-lite-youtube-embed": Package({"default": _LITE_PLAYER}),
            "@next/third-parties/google": Package({"YouTubeEmbed": _LITE_PLAYER}),
        },
    ),
    Vendor(
        "Vimeo",
        "player.vimeo.com",
        stock="player.vimeo.com",
        source="github.com/vimeo/player.js/issues/968",
        embeds={"player.vimeo.com/video/": Embed(lacks_coep=True)},
        refusals={r"vimeo\.com/(\d+)/?(?:\?|$)": r"https://player.vimeo.com/video/\1"},
        packages={
            "@vimeo/player": Package({"default": Use(frame=f"https://player.vimeo.com/video/{HOLE}")}),
            "@u-wave/react-vimeo": Package({"default": Use(frame=f"https://player.vimeo.com/video/{HOLE}")}),
        },
    ),
    Vendor(
        "Spotify",
        "sdk.scdn.co open.spotify.com",
        stock="open.spotify.com",
        source="github.com/spotify/web-api/issues/916",
        embeds={"open.spotify.com/embed": Embed(features="encrypted-media")},
    ),
    Vendor(
        "Google Drive",
        source="github.com/hackfoldr/hackfoldr-2.0-forkme/pull/10",
        refusals={r"(drive\.google\.com/file/d/[^/]+)/view\b": r"https://\1/preview"},
    ),
    Vendor(
        "Jitsi",
        "meet.jit.si 8x8.vc",
        source="github.com/crownshy/comhairle/pull/205",
        loaders={"/external_api.js": Use(frame=f"/{HOLE}", delegates=_CALL)},
        embeds={"meet.jit.si 8x8.vc": Embed(features=_CALL)},
        packages={
            "@jitsi/react-sdk": Package(
                {
                    "JitsiMeeting": Use(
                        "https://meet.jit.si/external_api.js", unless=r"domain\s*=(?!\W+meet\.jit\.si)"
                    ),
                    "JaaSMeeting": Use(f"https://8x8.vc/{HOLE}/external_api.js", unless="useStaging"),
                }
            )
        },
    ),
    Vendor(
        "Daily",
        source="the package's own frame",
        embeds={"daily.co": Embed(features=_CALL)},
        packages={
            "@daily-co/daily-js": Package(
                {
                    ".createFrame": Use(frame=f"https://*.daily.co/{HOLE}", delegates=_CALL),
                    ".createCallObject": Use(features="microphone", unless=r"audioSource\W+false"),
                    ".startScreenShare": _SCREEN,
                },
                global_name="DailyIframe",
            )
        },
    ),
    Vendor(
        "Vapi",
        packages={"@vapi-ai/web": Package({"default": Use(features="microphone", connects="https://api.vapi.ai")})},
    ),
    Vendor(
        "ElevenLabs",
        packages={
            "@elevenlabs/client @elevenlabs/react": Package({".startSession": _MICROPHONE._replace(unless="textOnly")})
        },
    ),
    Vendor(
        "OpenAI Realtime",
        packages={
            "@openai/agents/realtime @openai/agents-realtime": Package(
                {"RealtimeSession": _MICROPHONE._replace(unless=r"mediaStream|transport\b")}
            )
        },
    ),
    Vendor(
        "Retell",
        packages={
            "retell-client-js-sdk": Package(
                {".startCall": Use(features="microphone", connects="wss://*.livekit.cloud")}
            )
        },
    ),
    Vendor(
        "Stream Video",
        packages={
            "@stream-io/video-client @stream-io/video-react-sdk": Package(
                {
                    "StreamVideoClient": Use(
                        connects="https://video.stream-io-api.com wss://video.stream-io-api.com", unless="baseURL"
                    )
                }
            )
        },
    ),
    Vendor("Whereby", source="its guide to embedding in an iframe", embeds={"whereby.com": Embed(features=_CALL)}),
    Vendor(
        "LiveKit",
        packages={
            "livekit-client": Package(
                {
                    ".enableCameraAndMicrophone": Use(features=_CALL),
                    "createLocalVideoTrack .setCameraEnabled": _CAMERA._replace(unless=r"CameraEnabled\(\s*false"),
                    "createLocalAudioTrack .setMicrophoneEnabled": _MICROPHONE,
                    "createLocalScreenTracks .setScreenShareEnabled": _SCREEN,
                },
                global_name="LivekitClient",
            ),
            "@livekit/components-react": Package(
                {
                    "VideoConference PreJoin": Use(features=_CALL),
                    "AudioConference": _MICROPHONE,
                    "LiveKitRoom": _MICROPHONE._replace(only_if=r"\saudio(?:=\{true\}|\s+[\w/>]|/?>)"),
                }
            ),
        },
    ),
    Vendor(
        "Vonage Video",
        packages={
            "@opentok/client @vonage/client-sdk-video": Package({"initPublisher": _PUBLISHER}, global_name="OT"),
            "opentok-accelerator-core": Package({"default": _PUBLISHER}),
        },
    ),
    Vendor(
        "Twilio Video",
        packages={"twilio-video": Package({"createLocalVideoTrack": _CAMERA, "createLocalAudioTrack": _MICROPHONE})},
    ),
    Vendor(
        "Twilio Voice",
        packages={"@twilio/voice-sdk": Package({"Device": Use(features="microphone", connects="wss://*.twilio.com")})},
    ),
    Vendor("hls.js", packages={"hls.js": Package({".attachMedia": Use(media="blob:")}, global_name="Hls")}),
    Vendor(
        "Agora",
        packages={
            "agora-rtc-sdk-ng": Package(
                {
                    "createMicrophoneAndCameraTracks": Use(features=_CALL),
                    "createCameraVideoTrack": _CAMERA,
                    "createMicrophoneAudioTrack": _MICROPHONE,
                    "createScreenVideoTrack": _SCREEN,
                },
                global_name="AgoraRTC",
            )
        },
    ),
    Vendor(
        "Google Maps",
        "maps.googleapis.com maps.google.com maps.gstatic.com",
        stock="google.com/maps maps.google.com",
        source="github.com/zendesk/sunshine-conversations-web/issues/673, github.com/fancyapps/fancybox/issues/2540",
        loaders={
            "maps.googleapis.com/maps/api/js": Use(connects=f"/{HOLE}", images=f"https://maps.gstatic.com/{HOLE}")
        },
        refusals={
            rf"google\.com/maps/(?:place/|dir/|search/|@)(?!.*(?:output=embed|{HOLE}))": (
                f"https://www.google.com/maps/embed?pb={HOLE}"
            )
        },
        packages={
            "@next/third-parties/google": Package(
                {"GoogleMapsEmbed": Use(frame=f"https://www.google.com/maps/embed/{HOLE}")}
            ),
            "@googlemaps/js-api-loader": Package({"Loader importLibrary": _MAPS}),
            "@react-google-maps/api": Package({"LoadScript LoadScriptNext useLoadScript useJsApiLoader": _MAPS}),
            "@googlemaps/react-wrapper": Package({"Wrapper": _MAPS}),
            "react-google-autocomplete": Package(
                {"default usePlacesWidget": _MAPS._replace(only_if="apiKey", unless="googleMapsScriptBaseUrl")}
            ),
            "google-map-react": Package({"default": _MAPS._replace(unless="googleMapLoader")}),
            "@vis.gl/react-google-maps": Package({"APIProvider": _MAPS}),
        },
    ),
    Vendor(
        "Leaflet",
        packages={
            "leaflet": Package({".locate": Use(features="geolocation")}, global_name="L"),
            "leaflet.locatecontrol": Package({"LocateControl locate": Use(features="geolocation")}),
        },
    ),
    Vendor(
        "MapLibre", packages={"maplibre-gl": Package({**_MAP_CONTROLS, "Map": _MAPLIBRE}, global_name="maplibregl")}
    ),
    Vendor(
        "Mapbox",
        stock="api.mapbox.com",
        packages={
            "mapbox-gl": Package({**_MAP_CONTROLS, "Map": _MAPBOX}, global_name="mapboxgl"),
            "react-map-gl": Package({**_MAP_CONTROLS, "default Map": _MAPBOX}),
        },
    ),
    Vendor("AMap", "webapi.amap.com"),
    Vendor("Bilibili", stock="player.bilibili.com"),
    Vendor("Brightcove", stock="players.brightcove.net"),
    Vendor("Bunny", stock="mediadelivery.net"),
    Vendor("Dailymotion", stock="dailymotion.com"),
    Vendor("JW Player", "cdn.jwplayer.com"),
    Vendor("Loom", stock="loom.com"),
    Vendor(
        "Mux",
        stock="player.mux.com",
        packages={"@mux/mux-player-react @mux/mux-video-react": Package({"default": _MUX})},
    ),
    Vendor(
        "OpenStreetMap",
        stock="openstreetmap.org",
        source="github.com/openstreetmap/tile-attribution/issues/163",
        embeds={"tile.openstreetmap.org tile.osm.org": Embed(referrer=True)},
    ),
    Vendor("Rumble", stock="rumble.com"),
    Vendor("SoundCloud", "w.soundcloud.com", stock="w.soundcloud.com"),
    Vendor("Streamable", stock="streamable.com"),
    Vendor("TED", stock="embed.ted.com"),
    Vendor("Twitch", "twitch.tv", stock="twitch.tv"),
    Vendor("Vidyard", "vidyard.com", stock="vidyard.com"),
    Vendor("Wistia", "wistia.com wistia.net", stock="wistia.net wistia.com"),
)
