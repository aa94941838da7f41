"""Hosted services that a page talks to through their packages: error reporting, databases, search and messaging."""

from embedlint.core.values import HOLE
from embedlint.data.vendors.entry import Package, Use, Vendor

_SENTRY = Use(
    connects="https://*.sentry.io", address_option=r"\bdsn\s*:", unless_anywhere=r"tunnel(?<!\wtunnel)(?:Route)?\s*:"
)
_SENTRY_FRAMEWORKS = (
    "react vue angular svelte sveltekit nextjs nuxt remix react-router solid astro gatsby tanstackstart-react"
)
_SENTRY_USES = {
    "init": _SENTRY,
    "replayIntegration Replay": Use(workers="blob:", unless=r"workerUrl|useCompression\W+false"),
}
_DATADOG_SITES = "datadoghq.com datadoghq.eu us3-datadoghq.com us5-datadoghq.com ap1-datadoghq.com ap2-datadoghq.com"
# Before version 5, each kind of data had a subdomain.
_DATADOG = Use(
    connects="|".join(
        f"https://{subdomain}browser-intake-{site}"
        for site in (*_DATADOG_SITES.split(), "ddog-gov.com")
        for subdomain in ("", "rum.", "logs.")
    ),
    unless=r"\bproxy(?:Url)?\b",
)
_SUPABASE = Use(connects="https://*.supabase.co", address_option=r"Client(?:<\w+>)?\(")
# The client goes on to the second domain whenever the first is slow.
_ALGOLIA = Use(connects="https://*.algolia.net https://*.algolianet.com", unless=r"\bhosts\s*:")

VENDORS = (
    Vendor(
        "Sentry",
        "js.sentry-cdn.com js-de.sentry-cdn.com",
        source="github.com/getsentry/sentry-javascript/issues/14494",
        loaders={
            "js.sentry-cdn.com js-de.sentry-cdn.com": _SENTRY._replace(scripts=f"https://browser.sentry-cdn.com/{HOLE}")
        },
        packages={
            "@sentry/browser": Package(_SENTRY_USES, global_name="Sentry"),
            " ".join(f"@sentry/{name}" for name in _SENTRY_FRAMEWORKS.split()): Package(_SENTRY_USES),
        },
    ),
    Vendor(
        "Datadog",
        "datadoghq-browser-agent.com",
        packages={
            "@datadog/browser-rum @datadog/browser-rum-slim @datadog/browser-logs": Package(
                {"datadogRum.init datadogLogs.init": _DATADOG}
            )
        },
    ),
    Vendor(
        "Bugsnag",
        packages={
            "@bugsnag/js @bugsnag/browser": Package(
                {
                    "start": Use(
                        connects="https://notify.bugsnag.com|https://notify.bugsnag.smartbear.com", unless="endpoints"
                    )
                }
            )
        },
    ),
    Vendor(
        "Honeybadger",
        packages={
            "@honeybadger-io/js @honeybadger-io/react": Package(
                {"configure Honeybadger.configure": Use(connects="https://api.honeybadger.io", unless="endpoint")}
            )
        },
    ),
    Vendor(
        "New Relic",
        "js-agent.newrelic.com",
        packages={
            "@newrelic/browser-agent": Package({"BrowserAgent": Use(connects="https://*.nr-data.net", unless="proxy")})
        },
    ),
    Vendor(
        "Application Insights",
        packages={
            "@microsoft/applicationinsights-web": Package(
                {
                    "ApplicationInsights": Use(
                        connects="https://*.applicationinsights.azure.com|https://dc.services.visualstudio.com",
                        unless="endpointUrl",
                    )
                }
            )
        },
    ),
    Vendor(
        "Rollbar",
        packages={
            "rollbar": Package({"default": Use(connects="https://api.rollbar.com/api/1/item/", unless="endpoint")})
        },
    ),
    Vendor(
        "LogRocket",
        "cdn.logrocket.io cdn.lr-ingest.io cdn.logr-in.com",
        packages={"logrocket": Package({"init": Use(workers="blob:")})},
    ),
    Vendor(
        "Supabase",
        packages={
            "@supabase/ssr": Package({"createBrowserClient": _SUPABASE}),
            "@supabase/supabase-js": Package({"createClient": _SUPABASE._replace(unless="SERVICE_ROLE|SECRET")}),
        },
    ),
    Vendor(
        "Firebase",
        packages={
            "firebase/storage": Package(
                {
                    "uploadBytes uploadBytesResumable uploadString getDownloadURL": Use(
                        connects="https://firebasestorage.googleapis.com"
                    )
                }
            ),
            "firebase/functions": Package(
                {
                    "httpsCallable": Use(
                        connects="https://*.cloudfunctions.net",
                        unless_anywhere=r"""getFunctions\([^()]*,\s*(?!["'][a-z]+-[a-z]+\d)\S""",
                    )
                }
            ),
            "firebase/database": Package(
                {"onValue onChildAdded": Use(connects="wss://*.firebaseio.com|wss://*.firebasedatabase.app")}
            ),
            "firebase/messaging": Package(
                {
                    "getToken": Use(
                        connects="https://fcmregistrations.googleapis.com https://firebaseinstallations.googleapis.com"
                    )
                }
            ),
            "firebase/remote-config": Package(
                {
                    "fetchAndActivate fetchConfig": Use(
                        connects="https://firebaseremoteconfig.googleapis.com https://firebaseinstallations.googleapis.com"
                    )
                }
            ),
            "firebase/app-check": Package(
                {"initializeAppCheck": Use(connects="https://content-firebaseappcheck.googleapis.com")}
            ),
            "firebase/firestore": Package(
                {"getDoc getDocs addDoc setDoc onSnapshot": Use(connects="https://firestore.googleapis.com")}
            ),
        },
    ),
    Vendor(
        "UploadThing",
        packages={
            "@uploadthing/react": Package(
                {
                    "generateUploadButton generateUploadDropzone generateReactHelpers": Use(
                        connects="https://*.ingest.uploadthing.com"
                    )
                }
            )
        },
    ),
    Vendor(
        "Vercel Blob",
        packages={
            "@vercel/blob/client": Package(
                {"upload put": Use(connects=f"https://vercel.com/api/blob/{HOLE}|https://blob.vercel-storage.com")}
            )
        },
    ),
    Vendor("Convex", packages={"convex/react": Package({"ConvexReactClient": Use(connects="wss://*.convex.cloud")})}),
    Vendor("Pusher", packages={"pusher-js": Package({"default": Use(connects="wss://*.pusher.com", unless="wsHost")})}),
    Vendor(
        "Ably",
        packages={
            "ably": Package(
                {"Realtime": Use(connects="wss://*.ably.net|wss://*.ably.io", unless="endpoint|realtimeHost")}
            )
        },
    ),
    Vendor(
        "Liveblocks",
        packages={
            "@liveblocks/client @liveblocks/react": Package(
                {"createClient LiveblocksProvider": Use(connects="wss://api.liveblocks.io", unless="baseUrl")}
            )
        },
    ),
    Vendor(
        "Stream",
        packages={
            "stream-chat": Package(
                {
                    ".connectUser": Use(
                        connects="https://chat.stream-io-api.com wss://chat.stream-io-api.com",
                        unless_anywhere="setBaseURL",
                    )
                }
            )
        },
    ),
    Vendor(
        "Algolia",
        packages={
            "algoliasearch": Package({"default algoliasearch liteClient": _ALGOLIA}),
            "@docsearch/react @docsearch/js": Package({"default DocSearch DocSearchModal": _ALGOLIA}),
        },
    ),
    Vendor(
        "WalletConnect",
        packages={
            "@walletconnect/ethereum-provider @walletconnect/sign-client @walletconnect/universal-provider": Package(
                {
                    "init EthereumProvider.init SignClient.init UniversalProvider.init": Use(
                        connects="wss://relay.walletconnect.org|wss://relay.walletconnect.com", unless="relayUrl"
                    )
                }
            )
        },
    ),
    Vendor(
        "Reown",
        packages={
            "@reown/appkit": Package(
                {
                    "createAppKit": Use(
                        connects="https://api.web3modal.org wss://relay.walletconnect.org|wss://relay.walletconnect.com"
                    )
                }
            )
        },
    ),
    Vendor(
        "Privy",
        packages={
            "@privy-io/react-auth": Package({"PrivyProvider": Use(connects="https://auth.privy.io", unless="apiUrl")})
        },
    ),
    Vendor(
        "Solana's wallet adapter",
        packages={
            "@solana/wallet-adapter-react-ui": Package(
                {
                    "WalletModalProvider": Use(
                        styles="https://fonts.googleapis.com/css2", only_if=r"react-ui/styles\.css"
                    )
                }
            )
        },
    ),
)
