"""Vendors of payments, billing and donations."""

from embedlint.core.values import HOLE
from embedlint.data.vendors.entry import Embed, Package, Use, Vendor

_STRIPE = "https://js.stripe.com/v3/"
_WALLETS = Use(frame=_STRIPE, delegates="payment")
_PAYPAL = Use(scripts="https://www.paypal.com/sdk/js", unless=r"sdkBaseUrl|environment\W+sandbox")
_POPUP = Use(popup=True)
_TRAINS = {10: "endive", 9: "dahlia", 8: "clover", 7: "basil", 6: "acacia"}  # by the package's major version
_LOAD_STRIPE = Use(
    _STRIPE, scripts_since={major: f"https://js.stripe.com/{train}/stripe.js" for major, train in _TRAINS.items()}
)
_PAYPAL_6 = Use("https://www.paypal.com/web-sdk/v6/core", unless=r"environment\W+sandbox")
_BRAINTREE = Use(connects="https://*.braintree-api.com|https://*.braintreegateway.com")
_BRAINTREE_FIELDS = _BRAINTREE._replace(frame=f"https://assets.braintreegateway.com/{HOLE}")
_SMART_WALLET = Use(popup=True, unless="eoaOnly")

VENDORS = (
    Vendor(
        "Stripe",
        "js.stripe.com checkout.stripe.com connect-js.stripe.com",
        source="github.com/stripe/stripe-js/issues/167 (no hash), 634 (COEP) and 105 (payment); "
        "the history of codesy/codesy's CSP (older scripts)",
        loaders={
            "js.stripe.com/v3 js.stripe.com/stripe.js": Use(frame=_STRIPE),
            "js.stripe.com/v2 checkout.stripe.com/checkout.js": Use(frame=f"/{HOLE}"),
        }
        | {f"js.stripe.com/{train}/": Use(frame=_STRIPE) for train in _TRAINS.values()},
        embeds={"js.stripe.com": Embed(lacks_coep=True)},
        packages={
            "@stripe/stripe-js": Package(
                {
                    "loadStripe": _LOAD_STRIPE,
                    ".paymentRequest .create(expressCheckout) .create(paymentRequestButton)": _WALLETS,
                    ".create(payment)": _WALLETS._replace(unless=r"(?:apple|google)Pay\W+never"),
                },
                global_name="Stripe",
            ),
            "@stripe/connect-js": Package(
                {"loadConnectAndInitialize": Use("https://connect-js.stripe.com/v1.0/connect.js")}
            ),
            "@stripe/react-stripe-js": Package(
                {
                    "ExpressCheckoutElement PaymentRequestButtonElement": _WALLETS,
                    "PaymentElement": _WALLETS._replace(unless=r"(?:apple|google)Pay\W+never"),
                }
            ),
        },
    ),
    Vendor(
        "PayPal",
        "paypal.com paypalobjects.com",
        source="github.com/paypal/paypal-js/issues/534, github.com/pretix/pretix/pull/4311, "
        "developer.paypal.com/sdk/js/best-practices",
        loaders={
            "paypal.com/sdk/js": Use(
                frame="https://www.paypal.com/smart/ https://www.sandbox.paypal.com/smart/",
                connects="https://*.paypal.com",
            )
        },
        packages={
            "@paypal/paypal-js": Package({"loadScript": _PAYPAL, "Buttons .Buttons": _POPUP}, global_name="paypal"),
            "@paypal/paypal-js/sdk-v6": Package({"loadCoreSdkScript": _PAYPAL_6}),
            "@paypal/react-paypal-js/sdk-v6": Package({"PayPalProvider": _PAYPAL_6}),
            "@paypal/react-paypal-js": Package({"PayPalScriptProvider": _PAYPAL, "PayPalButtons": _POPUP}),
        },
    ),
    Vendor(
        "Google Pay",
        "pay.google.com",
        packages={
            "@google-pay/button-react": Package({"default": Use(scripts="https://pay.google.com/gp/p/js/pay.js")})
        },
    ),
    Vendor(
        "Razorpay",
        "razorpay.com",
        source="github.com/razorpay/razorpay-cordova-sample-app/issues/5",
        loaders={"checkout.razorpay.com/v1/checkout.js": Use(frame="https://api.razorpay.com/v1/checkout/")},
        packages={
            "react-razorpay": Package({"default useRazorpay": Use("https://checkout.razorpay.com/v1/checkout.js")})
        },
    ),
    Vendor(
        "Paddle",
        "cdn.paddle.com",
        source="github.com/airqo-platform/AirQo-frontend/pull/3852",
        loaders={"cdn.paddle.com/paddle/": Use(frame=f"https://*.paddle.com/{HOLE}")},
        packages={
            "@paddle/paddle-js": Package(
                {"initializePaddle": Use(scripts="https://cdn.paddle.com/paddle/v2/paddle.js")}
            )
        },
    ),
    Vendor(
        "Plaid",
        "cdn.plaid.com",
        source="plaid.com/docs/link/web, CSP directives",
        loaders={"cdn.plaid.com/link/": Use(frame="https://cdn.plaid.com/link/v2/stable/link.html")},
        packages={
            "react-plaid-link": Package(
                {"usePlaidLink PlaidLink": Use(scripts="https://cdn.plaid.com/link/v2/stable/link-initialize.js")}
            )
        },
    ),
    Vendor(
        "Coinbase Wallet",
        packages={
            "@coinbase/wallet-sdk": Package({"createCoinbaseWalletSDK CoinbaseWalletSDK": _SMART_WALLET}),
            "@base-org/account": Package({"createBaseAccountSDK": _POPUP}),
            "wagmi/connectors @wagmi/connectors": Package({"coinbaseWallet baseAccount": _SMART_WALLET}),
            "@rainbow-me/rainbowkit/wallets": Package(
                {"coinbaseWallet baseAccount": _SMART_WALLET}, passed_as_value=True
            ),
            "@rainbow-me/rainbowkit": Package(
                {"getDefaultWallets getDefaultConfig": _POPUP._replace(unless=r"\bwallets\s*[:,]")}
            ),
        },
    ),
    Vendor("Affirm", "affirm.com"),
    Vendor("Afterpay", "afterpay.com"),
    Vendor("Amazon Pay", "payments-amazon.com"),
    Vendor("Apple", "cdn-apple.com apple-mapkit.com", stock="embed.music.apple.com embed.podcasts.apple.com"),
    Vendor("Authorize.Net", "authorize.net"),
    Vendor(
        "Braintree",
        packages={
            "braintree-web": Package({"client.create": _BRAINTREE, "hostedFields.create": _BRAINTREE_FIELDS}),
            "braintree-web-drop-in": Package({"create": _BRAINTREE_FIELDS}),
        },
    ),
    Vendor("Buy Me a Coffee", "buymeacoffee.com"),
    Vendor(
        "Cashfree",
        "sdk.cashfree.com",
        packages={
            "@cashfreepayments/cashfree-js": Package({"load": Use("https://sdk.cashfree.com/js/v3/cashfree.js")})
        },
    ),
    Vendor("Chargebee", "js.chargebee.com"),
    Vendor("Checkout.com", "cdn.checkout.com"),
    Vendor(
        "Dodo Payments",
        packages={
            "dodopayments-checkout": Package(
                {
                    "DodoPayments.Checkout.open": Use(
                        frame=f"https://checkout.dodopayments.com/{HOLE} https://test.checkout.dodopayments.com/{HOLE}"
                    )
                }
            )
        },
    ),
    Vendor("Donorbox", "donorbox.org"),
    Vendor(
        "Flutterwave",
        "checkout.flutterwave.com",
        packages={
            "flutterwave-react-v3": Package(
                {"useFlutterwave FlutterWaveButton": Use("https://checkout.flutterwave.com/v3.js")}
            )
        },
    ),
    Vendor("Gumroad", "gumroad.com"),
    Vendor("Klarna", "klarnacdn.net klarna.com"),
    Vendor("Ko-fi", "ko-fi.com"),
    Vendor("Lemon Squeezy", "lemonsqueezy.com lmsqueezy.com"),
    Vendor("Liberapay", "liberapay.com"),
    Vendor(
        "Mercado Pago",
        "sdk.mercadopago.com",
        packages={
            "@mercadopago/sdk-js @mercadopago/sdk-react": Package(
                {"loadMercadoPago initMercadoPago": Use("https://sdk.mercadopago.com/js/v2")}
            )
        },
    ),
    Vendor("Midtrans", "midtrans.com"),
    Vendor("Mollie", "js.mollie.com"),
    Vendor("Open Collective", "opencollective.com"),
    Vendor(
        "Paystack",
        "js.paystack.co",
        packages={"@paystack/inline-js": Package({"default": Use(frame=f"https://checkout.paystack.com/{HOLE}")})},
    ),
    Vendor(
        "Polar",
        packages={
            "@polar-sh/checkout/embed": Package(
                {
                    "PolarEmbedCheckout.create PolarEmbedCheckout.init": Use(
                        frame=f"https://polar.sh/{HOLE} https://buy.polar.sh/{HOLE} https://sandbox.polar.sh/{HOLE}"
                    )
                }
            )
        },
    ),
    Vendor("Recurly", "js.recurly.com"),
    Vendor("Shopify", "sdks.shopifycdn.com cdn.shopify.com/shopifycloud"),
    Vendor(
        "Square",
        "squarecdn.com squareup.com",
        packages={
            "@square/web-sdk": Package(
                {"payments": Use("https://web.squarecdn.com/v1/square.js", unless="scriptSrc|sandbox-")}
            )
        },
    ),
    Vendor(
        "Toss Payments",
        "js.tosspayments.com",
        packages={
            "@tosspayments/tosspayments-sdk": Package(
                {"loadTossPayments": Use("https://js.tosspayments.com/v2/standard")}
            )
        },
    ),
)
