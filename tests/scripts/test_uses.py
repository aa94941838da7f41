"""The features and packages that code is found to use."""

import pytest
from scripts.samples import by_module, items

from embedlint.core.content import FeatureUse, PackageUse

CAMERA = "navigator.mediaDevices.getUserMedia({ video: true })"
LOCATE = "navigator.geolocation.getCurrentPosition(show)"


def features(folder, code):
    return " ".join(sorted(use.feature for use in items(folder, code, FeatureUse)))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (CAMERA, "camera"),
        ("window.navigator?.mediaDevices?.getUserMedia?.({ audio: {}, video: false })", "microphone"),
        ("navigator['mediaDevices']['getUserMedia']({ 'audio': true, video: { width: 9 } })", "camera microphone"),
        ("const { mediaDevices: m } = navigator; const video = true; m.getUserMedia({ video })", "camera"),
        ("const base = { audio: true }; navigator.mediaDevices.getUserMedia({ ...base, video: x })", "microphone"),
        ("navigator.mediaDevices.getUserMedia({ video: id ? { deviceId: id } : true })", "camera"),
        ("const c = { audio: true }; c.video = {}; navigator.mediaDevices.getUserMedia(c)", "camera microphone"),
        ("const open = (c) => navigator.mediaDevices.getUserMedia(c); open({ audio: true })", "microphone"),
        ("const make = () => ({ video: true }); navigator.mediaDevices.getUserMedia(make())", "camera"),
        ("const get = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices); get({video: true})", "camera"),
        (
            "const g = navigator.getUserMedia || navigator.webkitGetUserMedia; g.call(navigator, {video: true})",
            "camera",
        ),
        (
            "const E = (window as any).SpeechRecognition ?? (window as any).webkitSpeechRecognition; new E()",
            "microphone",
        ),
        ("let E; if (ok) E = window.webkitSpeechRecognition; button.onclick = () => new E()", "microphone"),
        ("new (window.SpeechRecognition || window.webkitSpeechRecognition)()", "microphone"),
        ("export default class { geo = navigator.geolocation; go() { this.geo.watchPosition(f) } }", "geolocation"),
        ("const { clipboard: { writeText: put } } = navigator; put('a')", "clipboard-write"),
        ("new PaymentRequest(methods, details)", "payment"),
        ("navigator.credentials.create({ publicKey: options })", "publickey-credentials-create"),
        ("navigator.credentials.get({ password: true })", ""),
        ("onclick = async () => navigator.credentials.get(await load())", ""),
        ("onclick = (options) => navigator.credentials.get({ ...options, publicKey })", "publickey-credentials-get"),
        ("export default () => <a onClick={() => box.current?.requestFullscreen()} />", "fullscreen"),
        ("const go = el.requestFullscreen || el.webkitRequestFullscreen; go.call(el)", "fullscreen"),
        ("import { useRef } from 'react'; const r = useRef(null); r.current.requestFullscreen()", "fullscreen"),
        ("window.addEventListener('deviceorientation', turn)", "accelerometer gyroscope"),
        (
            "if (navigator.clipboard) navigator.clipboard.writeText(a); else document.execCommand('copy')",
            "clipboard-write",
        ),
    ],
)
def test_features(tmp_path, code, expected):
    assert features(tmp_path, code) == expected


@pytest.mark.parametrize(
    "code",
    [
        f"// {CAMERA}",
        f"const sample = `{CAMERA}`; show('{LOCATE}')",
        f"export default () => <code>{LOCATE}</code>",
        "const can = !!navigator.mediaDevices?.getUserMedia && typeof PaymentRequest !== 'undefined'",
        "report(navigator.geolocation.getCurrentPosition).toString()",
        "navigator.mediaDevices.getUserMedia(constraints)",
        "navigator.mediaDevices.getUserMedia({ video: wanted })",
        "import { PaymentRequest } from './models'; new PaymentRequest()",
        "class PaymentRequest {} new PaymentRequest()",
        f"export default (navigator) => {LOCATE}",
        "const player = { requestFullscreen() {} }; player.requestFullscreen()",
        f"function unused() {{ helper() }} function helper() {{ {CAMERA} }}",
        f"export function unused() {{ {CAMERA} }}",
        "navigator.clipboard.writeText(a).catch(() => document.execCommand('copy'))",
        f"if (document.featurePolicy.allowsFeature('camera')) {CAMERA}",
        f"import puppeteer from 'puppeteer'; page.evaluate(() => {LOCATE})",
        f"(function (f) {{ if (define.amd) define(f) }})(function () {{ {CAMERA} }})",
        "window.removeEventListener('deviceorientation', turn)",
    ],
)
def test_what_is_no_use(tmp_path, code):
    assert features(tmp_path, {"app.js": code}) == ""


def test_a_helper_counts_for_those_that_import_it(tmp_path):
    files = {
        "lib/index.js": "export * from './device.js'",
        "lib/device.js": f"const open = () => {CAMERA}; export const scan = () => open(); export const pad = () => 1",
        "scan.js": "import { scan } from './lib'; scan()",
        "home.js": "import { pad } from './lib'; pad(); scan()",
    }
    assert list(by_module(tmp_path, files, FeatureUse)) == ["scan.js"]


@pytest.mark.parametrize(
    ("page", "users"),
    [
        ("import { scan } from './lib'; scan()", ["page.js"]),
        ("import { scan } from './lib/device.js'; scan()", ["page.js"]),
        ("import * as lib from './lib'; lib.scan()", ["lib/index.js"]),
        ("", ["lib/index.js"]),
    ],
)
def test_a_barrel_counts_only_if_it_is_loaded_or_no_caller_is_seen(tmp_path, page, users):
    files = {
        "index.js": "export * from './lib'",
        "lib/index.js": "export { scan } from './device.js'",
        "lib/device.js": f"export const scan = () => {CAMERA}",
        "page.js": page,
    }
    assert list(by_module(tmp_path, files, FeatureUse)) == users


@pytest.mark.parametrize(
    "files",
    [
        {
            "a.js": "export const Engine = window.SpeechRecognition",
            "b.js": "import { Engine as E } from './a'; new E()",
        },
        {
            "a.js": "function talk() { new SpeechRecognition() }",
            "a.html": "<script src=a.js></script><a onclick=talk()>",
        },
        {"a.html": "<script>function talk() { new SpeechRecognition() }</script><a onclick=talk()>"},
        {"a.vue": "<script setup>const talk = () => new SpeechRecognition()</script><a @click=talk />"},
        {"a.js": "function Talk() { new SpeechRecognition() }\nexport default Talk"},
        {"a.html": "<a onclick='new SpeechRecognition().start()'>"},
        {"a.svelte": "<script>let a</script><a on:click={() => { new SpeechRecognition() }} />"},
        {"a.ts": "@Component({}) export class Talk { go() { new SpeechRecognition() } }"},
    ],
)
def test_ways_to_reach_a_use(tmp_path, files):
    assert features(tmp_path, files) == "microphone"


STRIPE, TURNSTILE = "'@stripe/stripe-js'", "'@marsidev/react-turnstile'"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (f"import {{ loadStripe as load }} from {STRIPE}; load('k')", ["loadStripe"]),
        (f"import * as all from {STRIPE}; all.loadStripe('k')", ["loadStripe"]),
        (f"const {{ loadStripe: load }} = require({STRIPE}); load('k')", ["loadStripe"]),
        (f"import({STRIPE}).then((m) => m.loadStripe('k'))", ["loadStripe"]),
        (f"import {{ Turnstile as T }} from {TURNSTILE}; export default () => <T />", ["Turnstile"]),
        (
            f"import dynamic from 'next/dynamic';"
            f"const T = dynamic(() => import({TURNSTILE}).then((m) => m.Turnstile));"
            "export default () => <T />",
            ["Turnstile"],
        ),
        ({"a.svelte": f"<script>import {{ Turnstile }} from {TURNSTILE}</script><Turnstile />"}, ["Turnstile"]),
        ({"a.astro": f"---\nimport {{ Turnstile }} from {TURNSTILE}\n---\n<Turnstile />"}, ["Turnstile"]),
        ("import L from 'leaflet'; map.locate()", [".locate"]),
        ({"a.html": "<script>L.map('m').locate()</script>"}, [".locate"]),
        ("new Html5Qrcode('view')", ["Html5Qrcode"]),
        ("const L = []; finder.locate(L)", []),
        (f"import type {{ Stripe }} from {STRIPE}; loadStripe()", []),
        (f"import {{ loadStripe }} from {STRIPE}", []),
    ],
)
def test_packages(tmp_path, code, expected):
    assert [use.name for use in items(tmp_path, code, PackageUse)] == expected


def test_a_script_after_a_long_template_is_no_bundle(tmp_path):
    component = f"<template>{'<p>Some text</p>' * 1000}</template><script>{LOCATE}</script>"
    assert features(tmp_path, {"Late.vue": component}) == "geolocation"
