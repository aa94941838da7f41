"""What packages and tags need of a policy: each is reported under a policy that lacks it, and not once it is there."""

import json

import pytest
from support import findings

# The code, the directive, and the sources that it needs there.
NEEDS = [
    ('import Alpine from "alpinejs"; Alpine.start()', "script-src", "'unsafe-eval'"),
    ('import {argon2id} from "hash-wasm"; argon2id({})', "script-src", "'wasm-unsafe-eval'"),
    ('import init from "sql.js"; init()', "script-src", "'unsafe-eval'"),
    ('import mermaid from "mermaid"; mermaid.run()', "style-src", "'unsafe-inline'"),
    ('import mermaid from "mermaid"; mermaid.run()', "style-src", "'nonce-abc'"),
    ('import confetti from "canvas-confetti"; confetti()', "worker-src", "blob:"),
    ('import * as Sentry from "@sentry/react"; Sentry.replayIntegration()', "worker-src", "blob:"),
    ('import maplibre from "maplibre-gl"; new maplibre.Map({})', "worker-src", "blob:"),
    ('import Hls from "hls.js"; new Hls().attachMedia(video)', "media-src", "blob:"),
    ('import GA from "react-ga4"; GA.initialize("G-1")', "connect-src", "*.google-analytics.com"),
    (
        'import {datadogRum} from "@datadog/browser-rum"; datadogRum.init({})',
        "connect-src",
        "https://browser-intake-datadoghq.eu",
    ),
    (
        'import posthog from "posthog-js"; posthog.init("k", {api_host: "https://app.posthog.com"})',
        "connect-src",
        "https://us.i.posthog.com",
    ),
    ('import Pusher from "pusher-js"; new Pusher("k", {cluster: "eu"})', "connect-src", "wss://ws-eu.pusher.com"),
    ('import {signInWithPopup} from "firebase/auth"; signInWithPopup()', "frame-src", "https://shop.firebaseapp.com"),
    ('import {uploadBytes} from "firebase/storage"; uploadBytes()', "connect-src", "*.googleapis.com"),
]


def blocked(folder, code, header, version="5"):
    files = {
        "package.json": json.dumps({"dependencies": {"vite": "7", "maplibre-gl": version}}),
        "index.html": '<script type="module" src="/main.js"></script>',
        "main.js": code,
        "public/_headers": f"/*\n  {header}\n",
    }
    found = findings(folder, files)
    return [finding for finding in found if finding["rule"].startswith(("blocked-", "withheld-"))]


@pytest.mark.parametrize(("code", "directive", "sources"), NEEDS)
def test_need_is_reported_until_the_policy_meets_it(tmp_path, code, directive, sources):
    policy = f"Content-Security-Policy: {directive} 'self'"
    assert {finding["severity"] for finding in blocked(tmp_path, code, policy)} == {"warning"}
    assert blocked(tmp_path, code, f"{policy} {sources}") == []


@pytest.mark.parametrize(
    "code",
    [
        'import Pusher from "pusher-js"; new Pusher("k", {wsHost: host})',
        'import {datadogRum} from "@datadog/browser-rum"; datadogRum.init({proxy: "/rum"})',
        'import * as Sentry from "@sentry/react"; Sentry.replayIntegration({workerUrl: "/worker.js"})',
        'import confetti from "canvas-confetti"; confetti.create(canvas, {useWorker: false})()',
        'import Alpine from "@alpinejs/csp"; Alpine.start()',
        'import maplibre from "maplibre-gl"; new maplibre.Map({})',
    ],
)
def test_option_or_release_that_needs_nothing(tmp_path, code):
    assert blocked(tmp_path, code, "Content-Security-Policy: default-src 'self'", version="6") == []


@pytest.mark.parametrize(
    ("code", "feature"),
    [
        ('import {Geolocation} from "@capacitor/geolocation"; Geolocation.getCurrentPosition()', "geolocation"),
        ('import {MicVAD} from "@ricky0123/vad-web"; MicVAD.new({})', "microphone"),
        ('import {RealtimeSession} from "@openai/agents/realtime"; new RealtimeSession(agent)', "microphone"),
        ('import {LiveKitRoom} from "@livekit/components-react"; render(<LiveKitRoom audio />)', "microphone"),
    ],
)
def test_feature_that_a_package_uses(tmp_path, code, feature):
    (finding,) = blocked(tmp_path, code, f"Permissions-Policy: {feature}=()")
    assert feature in finding["message"]
    assert blocked(tmp_path, code, f"Permissions-Policy: {feature}=(self)") == []


def test_google_analytics_needs_its_european_collector(tmp_path):
    code = 'import GA from "react-ga4"; GA.initialize("G-1")'
    (finding,) = blocked(tmp_path, code, "Content-Security-Policy: connect-src https://www.google-analytics.com")
    assert "region1.google-analytics.com" in finding["message"]


@pytest.mark.parametrize(
    ("policy", "host", "options", "rules"),
    [
        ("same-origin", "{s}.tile.openstreetmap.org", "", ["withheld-referrer"]),
        ("no-referrer", "tile.openstreetmap.org", "", ["withheld-referrer"]),
        ("no-referrer", "tile.openstreetmap.org", 'referrerPolicy: "origin"', []),
        ("no-referrer", "tiles.example", "", []),
        ("strict-origin", "tile.openstreetmap.org", "", []),
    ],
)
def test_map_tiles_need_a_referrer(tmp_path, policy, host, options, rules):
    code = f'import L from "leaflet"; L.tileLayer("https://{host}/{{z}}/{{x}}/{{y}}.png", {{{options}}})'
    assert [finding["rule"] for finding in blocked(tmp_path, code, f"Referrer-Policy: {policy}")] == rules


@pytest.mark.parametrize(
    ("markup", "policy", "missing"),
    [
        ('<script src="https://www.clarity.ms/tag/a"></script>', "script-src www.clarity.ms", "scripts.clarity.ms"),
        ('<script src="https://consent.cookiebot.eu/uc.js"></script>', "frame-src 'self'", "consentcdn.cookiebot.eu"),
        ('<script src="https://cloud.umami.is/script.js"></script>', "connect-src cloud.umami.is", "gateway.umami.is"),
        ('<script src="https://cdn.tailwindcss.com"></script>', "style-src 'self'", "'unsafe-inline'"),
        ('<script src="https://unpkg.com/alpinejs@3"></script>', "script-src unpkg.com", "'unsafe-eval'"),
        ('<script src="https://js.stripe.com/v2/"></script>', "frame-src 'self'", "js.stripe.com"),
        ('<link rel="stylesheet" href="https://use.typekit.net/a.css">', "style-src use.typekit.net", "p.typekit.net"),
    ],
)
def test_what_a_tag_goes_on_to_need(tmp_path, markup, policy, missing):
    def messages(sources):
        files = {"index.html": markup, "_headers": f"/*\n  Content-Security-Policy: {sources}\n"}
        return [finding["message"] for finding in findings(tmp_path, files) if finding["rule"].startswith("blocked-")]

    (message,) = messages(policy)
    assert missing in message
    assert messages(f"{policy} {missing}") == []
