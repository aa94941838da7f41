"""Vendors of analytics, advertising, and experiments."""

from embedlint.core.values import HOLE
from embedlint.data.vendors.entry import Package, Use, Vendor

_GTAG = Use(scripts="https://www.googletagmanager.com/gtag/js", unless="gtagUrl")
_ANALYTICS = Use(scripts="https://www.google-analytics.com/analytics.js")
# The package replaces its older hosts, such as `app.posthog.com`, by the regional ones.
_POSTHOG_HOST = r"\bapi_host\b(?![^,}]*//(?:app|us|eu)\.posthog\.com)"
_POSTHOG = Use(connects="https://*.posthog.com", address_option=rf"{_POSTHOG_HOST}\s*:", unless=_POSTHOG_HOST)
_POSTHOG_PROVIDER = _POSTHOG._replace(only_if=r"\bapiKey\s*=")
# Visitors from Europe are sent to `region1`. With Google signals on, the second host of each pair is used.
_GA4_COLLECTORS = (
    "https://www.google-analytics.com|https://analytics.google.com"
    " https://region1.google-analytics.com|https://region1.analytics.google.com"
)
_SEGMENT = Use(
    connects=f"https://cdn.segment.com/{HOLE} https://api.segment.io|https://*.segmentapis.com",
    unless="cdnURL|cdnSettings|apiHost",
)
_UMAMI_GATEWAYS = "https://gateway.umami.is|https://api-gateway.umami.dev|https://api-gateway-eu.umami.dev"
_AMPLITUDE = Use(connects="https://api2.amplitude.com|https://api.eu.amplitude.com", unless="serverUrl")
_GTM = Use(scripts="https://www.googletagmanager.com/gtm.js", unless="gtmScriptUrl")

VENDORS = (
    Vendor(
        "Google Tag Manager",
        "googletagmanager.com /gtm.js /gtag/js",
        source="developers.google.com/tag-platform/security/guides/csp, github.com/mozilla/bedrock/issues/11768",
        loaders={
            "googletagmanager.com/gtag/js": Use(
                connects=_GA4_COLLECTORS,
                unless=r"\b(?:AW|DC)-|GoogleAds|(?:transport|container)_url",
            )
        },
        packages={
            "vue-gtag": Package(
                {"default createGtag": _GTAG._replace(unless="customResource|resource")}, passed_as_value=True
            ),
            "@gtm-support/vue-gtm": Package({"createGtm": _GTM._replace(unless=r"\bsource\s*:")}),
            "firebase/analytics": Package(
                {
                    "getAnalytics initializeAnalytics": _GTAG._replace(
                        connects="https://firebase.googleapis.com https://firebaseinstallations.googleapis.com"
                    )
                }
            ),
            "@next/third-parties/google": Package({"GoogleAnalytics": _GTAG, "GoogleTagManager": _GTM}),
            "react-ga4": Package({"initialize": _GTAG}),
            "react-gtm-module": Package({"initialize": _GTM}),
        },
    ),
    Vendor(
        "Meta",
        "connect.facebook.net instagram.com",
        stock="facebook.com/plugins",
        source="spatie/laravel-csp, src/Presets/MetaPixel.php",
        loaders={"connect.facebook.net/en_US/fbevents.js": Use(images="https://www.facebook.com/tr/")},
        packages={
            "react-facebook-pixel": Package({"init": Use("https://connect.facebook.net/en_US/fbevents.js")}),
            "@greatsumini/react-facebook-login": Package({"default": Use(f"https://connect.facebook.net/{HOLE}")}),
        },
    ),
    Vendor(
        "Microsoft",
        "clarity.ms bing.com js.monitor.azure.com appsforoffice.microsoft.com",
        stock="bing.com/maps",
        source="nuxt/scripts, its registry of the hosts that each script uses",
        loaders={"clarity.ms/tag/": Use(f"https://scripts.clarity.ms/{HOLE}", connects="https://*.clarity.ms")},
        packages={"@microsoft/clarity": Package({"init": Use(scripts=f"https://www.clarity.ms/tag/{HOLE}")})},
    ),
    Vendor(
        "Hotjar",
        "hotjar.com",
        source="nuxt/scripts, its registry; spatie/laravel-csp, src/Presets/HotJar.php",
        loaders={
            "static.hotjar.com/c/": Use(
                f"https://script.hotjar.com/{HOLE}", connects="https://*.hotjar.com|https://*.hotjar.io"
            )
        },
        packages={
            "@hotjar/browser react-hotjar": Package(
                {"init hotjar.initialize": Use(scripts=f"https://static.hotjar.com/c/hotjar-{HOLE}.js")}
            )
        },
    ),
    Vendor("AB Tasty", "abtasty.com"),
    Vendor("Adobe", "adobedtm.com use.typekit.net"),
    Vendor("AdRoll", "adroll.com"),
    Vendor("Ahrefs", "analytics.ahrefs.com"),
    Vendor("Amazon Ads", "amazon-adsystem.com"),
    Vendor(
        "Amplitude",
        "cdn.amplitude.com",
        packages={
            "@amplitude/analytics-browser": Package({"init": _AMPLITUDE}),
            "amplitude-js": Package(
                {
                    "getInstance": Use(
                        connects="https://api.amplitude.com|https://api.eu.amplitude.com",
                        unless_anywhere="apiEndpoint|setServerUrl",
                    )
                }
            ),
        },
    ),
    Vendor("Appcues", "appcues.com"),
    Vendor("Baidu", "hm.baidu.com api.map.baidu.com zz.bdstatic.com"),
    Vendor("Carbon Ads", "carbonads.com buysellads.com"),
    Vendor("Chartbeat", "chartbeat.com"),
    Vendor("Clicky", "getclicky.com"),
    Vendor(
        "Cloudflare",
        "cloudflareinsights.com embed.cloudflarestream.com",
        loaders={
            "static.cloudflareinsights.com/beacon.min.js": Use(
                connects="https://cloudflareinsights.com/cdn-cgi/rum", unless=r"version\W+:|send\W+:"
            )
        },
        pinnable=r"^/beacon\.min\.js/v\w+",
        source="developers.cloudflare.com/analytics/web-analytics/changelog, 2021-11-16 (hash)",
        stock="cloudflarestream.com videodelivery.net",
    ),
    Vendor("Comscore", "scorecardresearch.com"),
    Vendor("Contentsquare", "contentsquare.net"),
    Vendor("Crazy Egg", "crazyegg.com"),
    Vendor("Criteo", "criteo.net criteo.com"),
    Vendor("DataFast", "datafa.st"),
    Vendor("EthicalAds", "ethicalads.io"),
    Vendor("Ezoic", "ezojs.com"),
    Vendor(
        "Fathom",
        "usefathom.com",
        source="spatie/laravel-csp, src/Presets/Fathom.php",
        loaders={"cdn.usefathom.com/script.js": Use(images="/")},
        packages={"fathom-client": Package({"load": Use("https://cdn.usefathom.com/script.js", unless=r"\burl\s*:")})},
    ),
    Vendor(
        "FullStory",
        "fullstory.com",
        packages={
            "@fullstory/browser": Package(
                {"init": Use("https://edge.fullstory.com/s/fs.js", unless=r"\b(?:script|host)\s*:")}
            )
        },
    ),
    Vendor("GoatCounter", "gc.zgo.at/count.js"),
    Vendor(
        "Google Ads",
        "googlesyndication.com googleadservices.com doubleclick.net googletagservices.com imasdk.googleapis.com",
        source="github.com/2anki/2anki.net/pull/2808, github.com/blockscout/frontend/pull/3725",
        loaders={
            "googlesyndication.com/pagead/js/adsbygoogle.js": Use(
                f"https://ep2.adtrafficquality.google/{HOLE}",
                f"https://googleads.g.doubleclick.net/{HOLE}",
                connects="https://ep1.adtrafficquality.google",
            )
        },
    ),
    Vendor(
        "Google Analytics",
        "google-analytics.com googleoptimize.com",
        source="github.com/opengovsg/postmangovsg/pull/786",
        loaders={"google-analytics.com/analytics.js": Use(connects="https://www.google-analytics.com")},
        packages={
            "react-ga": Package({"initialize": _ANALYTICS._replace(unless="gaAddress|standardImplementation")}),
            "vue-analytics": Package(
                {"default": _ANALYTICS._replace(unless="customResourceURL|disableScriptLoader")}, passed_as_value=True
            ),
        },
    ),
    Vendor(
        "GrowthBook",
        packages={
            "@growthbook/growthbook @growthbook/growthbook-react": Package(
                {
                    "GrowthBook": Use(
                        connects="https://cdn.growthbook.io",
                        only_if="clientKey",
                        address_option=r"\bapiHost\s*:",
                        unless="apiHost",
                    )
                }
            )
        },
    ),
    Vendor("Heap", "heapanalytics.com heap-api.com"),
    Vendor(
        "LaunchDarkly",
        packages={
            "launchdarkly-js-client-sdk launchdarkly-react-client-sdk": Package(
                {
                    "initialize withLDProvider asyncWithLDProvider LDProvider": Use(
                        connects="https://*.launchdarkly.com", unless="baseUrl"
                    )
                }
            )
        },
    ),
    Vendor("LinkedIn", "snap.licdn.com platform.linkedin.com"),
    Vendor("Lucky Orange", "luckyorange.com"),
    Vendor("Matomo", "matomo.cloud /matomo.js /piwik.js"),
    Vendor("Mediavine", "mediavine.com"),
    Vendor(
        "Mixpanel",
        "mxpnl.com",
        packages={
            "mixpanel-browser": Package(
                {
                    "init": Use(
                        connects="https://api-js.mixpanel.com", address_option=r"\bapi_host\s*:", unless="api_host"
                    )
                }
            )
        },
    ),
    Vendor("Mouseflow", "mouseflow.com"),
    Vendor("Naver", "wcs.naver.net map.naver.com"),
    Vendor("Optimizely", "optimizely.com"),
    Vendor("Outbrain", "outbrain.com"),
    Vendor("Parse.ly", "parsely.com"),
    Vendor("Pendo", "pendo.io"),
    Vendor("Pinterest", "s.pinimg.com assets.pinterest.com"),
    Vendor("Pirsch", "pirsch.io"),
    Vendor("Piwik PRO", "piwik.pro"),
    Vendor(
        "Plausible",
        "plausible.io /js/plausible.js",
        source="@plausible-analytics/tracker, which is also the hosted script",
        loaders={"plausible.io/js/": Use(connects="/api/event", unless="data-api|endpoint")},
        packages={
            "@plausible-analytics/tracker": Package(
                {"init": Use(connects="https://plausible.io/api/event", unless="endpoint")}
            ),
        },
    ),
    Vendor(
        "PostHog",
        "posthog.com",
        packages={
            "posthog-js": Package({"init posthog.init": _POSTHOG, "PostHogProvider": _POSTHOG_PROVIDER}),
            "@posthog/react": Package({"PostHogProvider": _POSTHOG_PROVIDER}),
        },
    ),
    Vendor("Quantcast", "quantserve.com"),
    Vendor("Quora", "a.quora.com"),
    Vendor("Reddit", "redditstatic.com embed.reddit.com"),
    Vendor(
        "RudderStack",
        "cdn.rudderlabs.com",
        packages={
            "@rudderstack/analytics-js": Package(
                {"RudderAnalytics": Use(connects="https://api.rudderstack.com", unless_anywhere="configUrl")}
            )
        },
    ),
    Vendor(
        "Segment",
        "cdn.segment.com",
        source="@segment/analytics-next, which is also the hosted script",
        loaders={"cdn.segment.com/analytics.js/": _SEGMENT},
        packages={"@segment/analytics-next": Package({"AnalyticsBrowser": _SEGMENT})},
    ),
    Vendor(
        "Simple Analytics", "simpleanalyticscdn.com", pinnable=r"^/sri/v\d+\.js", source="docs.simpleanalytics.com/sri"
    ),
    Vendor("Smartlook", "smartlook.com"),
    Vendor("Snap", "sc-static.net"),
    Vendor("StatCounter", "statcounter.com"),
    Vendor(
        "Statsig",
        packages={
            "@statsig/js-client @statsig/react-bindings": Package(
                {
                    "StatsigClient StatsigProvider useClientAsyncInit": Use(
                        connects="https://prodregistryv2.org", unless="networkConfig"
                    )
                }
            )
        },
    ),
    Vendor("Taboola", "taboola.com"),
    Vendor("Tealium", "tiqcdn.com"),
    Vendor("TikTok", "tiktok.com", stock="tiktok.com"),
    Vendor(
        "Umami",
        "umami.is /umami.js",
        source="github.com/yurvon-screamo/origa/pull/557, github.com/welpo/tabi/issues/299",
        loaders={"cloud.umami.is/script.js": Use(connects=_UMAMI_GATEWAYS, unless="data-host-url")},
    ),
    Vendor("Vercel", "vercel-scripts.com vercel.live"),
    Vendor("VWO", "visualwebsiteoptimizer.com"),
    Vendor("WordPress.com", "stats.wp.com"),
    Vendor(
        "X",
        "platform.twitter.com platform.x.com ads-twitter.com",
        packages={
            "react-twitter-embed": Package(
                {
                    "TwitterTweetEmbed TwitterTimelineEmbed TwitterVideoEmbed": Use(
                        "https://platform.twitter.com/widgets.js"
                    )
                }
            )
        },
    ),
    Vendor(
        "Yandex",
        "mc.yandex.ru mc.yandex.com api-maps.yandex.ru yandex.ru/ads yastatic.net/share2",
        stock="yandex.ru/map-widget yandex.com/map-widget",
    ),
)
