"""How code talks to a server. The call shapes are those of each package's own type declarations."""

from embedlint.core.content import ResourceKind

# Globals and packages that work like `fetch(url, options)`, and may have a method for each HTTP method.
HTTP_CLIENTS = frozenset(
    {
        *("fetch", "cross-fetch", "isomorphic-unfetch", "unfetch", "@wordpress/api-fetch"),
        *("axios", "redaxios", "ky", "ofetch", "$fetch", "useFetch", "superagent", "openapi-fetch"),
        *("$", "jQuery", "jquery", "@angular/common/http", "@rails/request.js"),
    }
)
# Steps on the way from one of those to a client: `axios.create()`, an injected `HttpClient`.
CLIENT_STEPS = r"(?:(?:default|ofetch|\$fetch|(?:create|extend|createClient|HttpClient) \(\)) ?)*"
FACTORY_PACKAGES = ("openapi-fetch",)  # whose default export makes the client
HTTP_METHODS = {
    **{name: name.upper() for name in ("get", "head", "post", "put", "patch", "delete")},
    "getjson": "GET",
    "del": "DELETE",
    "destroy": "DELETE",
    "postform": "POST",
    "putform": "PUT",
}
ANY_METHOD = ("", "request", "ajax", "raw")  # these take the method as an option
ADDRESS_OPTIONS = (
    "url",
    "uri",
    "baseURL",
    "baseUrl",
    "prefixUrl",
    "style",
)  # where a client's options hold the address
# Clients whose settings or interceptors may put a base in front of the address of a request.
CLIENTS_WITH_BASE = ("axios", "redaxios", "ky", "ofetch", "openapi-fetch", "@angular/common/http")

# Further calls whose first argument is or holds an address, by their global or package and the steps from there.
ADDRESS_CALLS = {
    **dict.fromkeys(("WebSocket", "EventSource", "navigator.sendBeacon"), ResourceKind.CONNECTION),
    **dict.fromkeys(("socket.io-client", "socket.io-client.io", "reconnecting-websocket"), ResourceKind.CONNECTION),
    **dict.fromkeys(("swr", "@microsoft/fetch-event-source.fetchEventSource"), ResourceKind.CONNECTION),
    **dict.fromkeys(("@apollo/client.ApolloClient", "@apollo/client.HttpLink"), ResourceKind.CONNECTION),
    **dict.fromkeys(("@apollo/client.createHttpLink", "graphql-request.GraphQLClient"), ResourceKind.CONNECTION),
    **dict.fromkeys(("urql.createClient", "graphql-ws.createClient", "pocketbase"), ResourceKind.CONNECTION),
    **dict.fromkeys(("@reduxjs/toolkit/query/react.fetchBaseQuery", "d3.json", "d3.csv"), ResourceKind.CONNECTION),
    **dict.fromkeys(("viem.http", "wagmi.http", "@solana/web3.js.Connection"), ResourceKind.CONNECTION),
    **dict.fromkeys(("ethers.JsonRpcProvider", "ethers.ethers.JsonRpcProvider"), ResourceKind.CONNECTION),
    **dict.fromkeys(("@vueuse/core.useFetch", "maplibre-gl.Map", "maplibregl.Map"), ResourceKind.CONNECTION),
    **dict.fromkeys(("Worker", "SharedWorker"), ResourceKind.WORKER),
    **dict.fromkeys(("L.tileLayer", "leaflet.tileLayer"), ResourceKind.IMAGE),
    "Audio": ResourceKind.MEDIA,
}
# The packages among those whose functions have names too common to search for.
ADDRESS_PACKAGES = (
    "maplibre|@apollo/client|graphql-|urql|pocketbase|@reduxjs/toolkit/query|d3|viem|wagmi|@solana/web3|ethers"
)
# Properties that hold an address whatever object has them: those of Leaflet's icons, and the worker of PDF.js.
ADDRESS_PROPERTIES = {
    **dict.fromkeys(("iconRetinaUrl", "shadowUrl"), ResourceKind.IMAGE),
    "workerSrc": ResourceKind.SCRIPT,
}
# What the name of an element says of its kind, where code gives it a `src` and its tag is not known.
ELEMENT_NAMES = {
    r"(?i)video|audio|\.(?:mp[34]|webm|ogg|wav|m4a)\b": ResourceKind.MEDIA,
    r"(?i)img|image|avatar|photo|thumb|logo|\.(?:png|jpe?g|gif|webp|avif)\b": ResourceKind.IMAGE,
}
# Addresses that can only be images: services for avatars and thumbnails, and the tiles of a map.
IMAGE_ADDRESS = (
    r"https://(?:(?:www\.|secure\.)?gravatar\.com/avatar/|ui-avatars\.com/api|api\.dicebear\.com/|i\.ytimg\.com/vi"
    r"|img\.youtube\.com/vi|cdn\.discordapp\.com/avatars/|flagcdn\.com/|www\.google\.com/s2/favicons"
    r"|[\w{}./-]+/\{z\}/\{[xy]\}/\{[xy]\}(?!\.(?:pbf|mvt|vector|\w*json)))"
)
# Calls that compile code, with the keywords of which a CSP must have one.
COMPILING_CALLS = {
    **dict.fromkeys(("eval", "Function"), ("'unsafe-eval'",)),
    **dict.fromkeys(
        (f"WebAssembly.{name}" for name in ("compile", "compileStreaming", "instantiate", "instantiateStreaming")),
        ("'wasm-unsafe-eval'", "'unsafe-eval'"),
    ),
}
# Packages whose `<Image>` is fetched by a server, at build time, or by something other than a browser.
IMAGE_PROXIES = r"next|astro|gatsby|@unpic/|@react-pdf/|@react-email/|react-native|expo|@shopify/|@sanity/"
# Methods of a package's client that open a connection of their own.
CLIENT_CONNECTIONS = {
    ("@supabase/ssr", "channel"): "wss://*.supabase.co",
    ("@supabase/supabase-js", "channel"): "wss://*.supabase.co",
}

# Supabase's `from(table).insert(…)` and Firestore's functions, with the HTTP method that means the same.
TABLE_METHODS = {"select": "GET", "insert": "POST", "upsert": "PUT", "update": "PATCH", "delete": "DELETE"}
FIRESTORE = {
    "getDoc": "GET",
    "getDocs": "GET",
    "addDoc": "POST",
    "setDoc": "PUT",
    "updateDoc": "PATCH",
    "deleteDoc": "DELETE",
}
GRAPHQL_PACKAGES = ("@apollo/client", "graphql-request", "urql", "@urql/core")
