"""Vendors of analytics, advertising, experiments and monitoring."""

from embedlint.core.values import HOLE
from embedlint.data.vendors.entry import Package, Use, Vendor

_GTAG = Use(scripts="https://www.googletagmanager.com/gtag/js", unless="gtagUrl")
_ANALYTICS = Use(scripts="https://www.google-analytics.com/analytics.js")
_POSTHOG = Use(connects="https://*.posthog.com", address_option=r"\bapi_host\s*:", unless="api_host")
_AMPLITUDE = Use(connects="https://api2.amplitude.com|https://api.eu.amplitude.com", unless="serverUrl")
_GTM = Use(scripts="https://www.googletagmanager.com/gtm.js", unless="gtmScriptUrl")

VENDORS = (
    Vendor(
        "Google Tag Manager",
        "googletagmanager.com /gtm.js /gtag/js",
        source="the `connect-src` of public sites that use it",
        loaders={
            "googletagmanager.com/gtag/js": Use(
                connects="https://*.google-analytics.com|https://analytics.google.com|https://region1.analytics.google.com",
                unless=r"\b(?:AW|DC)-|GoogleAds|(?:transport|container)_url",
            )
        },
        packages={
            "vue-gtag": Package(
                {"default createGtag": _GTAG._replace(unless="customResource|resource")}, passed_as_value=True
            ),
            "@gtm-support/vue-gtm": Package({"createGtm": _GTM._replace(unless=r"\bsource\s*:")}),
            "firebase/analytics": Package({"getAnalytics initializeAnalytics": _GTAG}),
            "@next/third-parties/google": Package({"GoogleAnalytics": _GTAG, "GoogleTagManager": _GTM}),
            "react-ga4": Package({"initialize": _GTAG}),
            "react-gtm-module": Package({"initialize": _GTM}),
        },
    ),
    Vendor(
        "Meta",
        "connect.facebook.net instagram.com",
        stock="facebook.com/plugins",
        packages={
            "react-facebook-pixel": Package({"init": Use("https://connect.facebook.net/en_US/fbevents.js")}),
            "@greatsumini/react-facebook-login": Package({"default": Use(f"https://connect.facebook.net/{HOLE}")}),
        },
    ),
    Vendor(
        "Microsoft",
        "clarity.ms bing.com js.monitor.azure.com appsforoffice.microsoft.com",
        stock="bing.com/maps",
        source="the `connect-src` of public sites that use Clarity",
        loaders={"clarity.ms/tag/": Use(connects="https://*.clarity.ms")},
        packages={"@microsoft/clarity": Package({"init": Use(scripts=f"https://www.clarity.ms/tag/{HOLE}")})},
    ),
    Vendor(
        "Hotjar",
        "hotjar.com",
        source="the `script-src` of public sites that use it",
        loaders={"static.hotjar.com/c/": Use(f"https://script.hotjar.com/{HOLE}")},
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
    Vendor("Amplitude", "cdn.amplitude.com", packages={"@amplitude/analytics-browser": Package({"init": _AMPLITUDE})}),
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
    Vendor("Datadog", "datadoghq-browser-agent.com"),
    Vendor("DataFast", "datafa.st"),
    Vendor("EthicalAds", "ethicalads.io"),
    Vendor("Ezoic", "ezojs.com"),
    Vendor(
        "Fathom",
        "usefathom.com",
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
        source="the `frame-src` of public sites that use AdSense",
        loaders={
            "googlesyndication.com/pagead/js/adsbygoogle.js": Use(frame=f"https://googleads.g.doubleclick.net/{HOLE}")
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
    Vendor("Heap", "heapanalytics.com heap-api.com"),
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
    Vendor("New Relic", "js-agent.newrelic.com"),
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
    Vendor("PostHog", "posthog.com", packages={"posthog-js": Package({"init posthog.init": _POSTHOG})}),
    Vendor("Quantcast", "quantserve.com"),
    Vendor("Quora", "a.quora.com"),
    Vendor("Reddit", "redditstatic.com embed.reddit.com"),
    Vendor("RudderStack", "cdn.rudderlabs.com"),
    Vendor(
        "Segment",
        "cdn.segment.com",
        packages={
            "@segment/analytics-next": Package(
                {"AnalyticsBrowser": Use(connects=f"https://cdn.segment.com/{HOLE}", unless="cdnURL|cdnSettings")}
            )
        },
    ),
    Vendor(
        "Simple Analytics", "simpleanalyticscdn.com", pinnable=r"^/sri/v\d+\.js", source="docs.simpleanalytics.com/sri"
    ),
    Vendor("Smartlook", "smartlook.com"),
    Vendor("Snap", "sc-static.net"),
    Vendor("StatCounter", "statcounter.com"),
    Vendor("Taboola", "taboola.com"),
    Vendor("Tealium", "tiqcdn.com"),
    Vendor("TikTok", "tiktok.com", stock="tiktok.com"),
    Vendor(
        "Umami",
        "umami.is /umami.js",
        source="umami-software/umami, src/tracker",
        loaders={"cloud.umami.is/script.js": Use(connects="https://*.umami.is", unless="data-host-url")},
    ),
    Vendor("Vercel", "vercel-scripts.com vercel.live"),
    Vendor("VWO", "visualwebsiteoptimizer.com"),
    Vendor("WordPress.com", "stats.wp.com"),
    Vendor("X", "platform.twitter.com platform.x.com ads-twitter.com"),
    Vendor(
        "Yandex",
        "mc.yandex.ru mc.yandex.com api-maps.yandex.ru yandex.ru/ads yastatic.net/share2",
        stock="yandex.ru/map-widget yandex.com/map-widget",
    ),
)
