"""Hosted services that a page talks to through their packages: error reporting, databases, search and messaging."""

from embedlint.data.vendors.entry import Package, Use, Vendor

_SENTRY = Use(
    connects="https://*.sentry.io", address_option=r"\bdsn\s*:", unless_anywhere=r"tunnel(?<!\wtunnel)(?:Route)?\s*:"
)
_SENTRY_FRAMEWORKS = "react vue angular svelte sveltekit nextjs nuxt remix react-router solid"
_SUPABASE = Use(connects="https://*.supabase.co", address_option=r"Client(?:<\w+>)?\(")
_ALGOLIA = Use(connects="https://*.algolia.net|https://*.algolianet.com", unless=r"\bhosts\s*:")

VENDORS = (
    Vendor(
        "Sentry",
        "js.sentry-cdn.com js-de.sentry-cdn.com",
        packages={
            "@sentry/browser": Package({"init": _SENTRY}, global_name="Sentry"),
            " ".join(f"@sentry/{name}" for name in _SENTRY_FRAMEWORKS.split()): Package({"init": _SENTRY}),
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
        "Firestore",
        packages={
            "firebase/firestore": Package(
                {"getDoc getDocs addDoc setDoc onSnapshot": Use(connects="https://firestore.googleapis.com")}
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
)
