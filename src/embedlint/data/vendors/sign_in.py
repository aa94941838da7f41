"""Vendors of sign-in, captchas and fraud checks."""

from embedlint.core.values import HOLE
from embedlint.data.vendors.entry import Embed, Package, Use, Vendor

_POPUP = Use(popup=True)
_NO_WINDOW = r"ux_mode\W+redirect|use_fedcm_for_button\W+true"
_GOOGLE_POPUP = Use(popup=True, unless=_NO_WINDOW)
_GOOGLE_BUTTON = _GOOGLE_POPUP._replace(
    frame="https://accounts.google.com/gsi/button", styles="https://accounts.google.com/gsi/style"
)
_FIREBASE = Use(connects="https://identitytoolkit.googleapis.com https://securetoken.googleapis.com")
_FIREBASE_REDIRECT = _FIREBASE._replace(scripts="https://apis.google.com/js/api.js")
# Sites that redirect often move the frame to their own domain.
_FIREBASE_POPUP = _FIREBASE_REDIRECT._replace(
    frame="https://*.firebaseapp.com/__/auth/iframe https://*.web.app/__/auth/iframe", popup=True
)
# A page that reads an authorisation code has been to the provider. Some also answer through a shared channel.
_CALLBACK = Use(
    answers_opener=True,
    only_if=r"""(?i)oauth|\bget\(["'](?:code|state)["']|\bquery\.code\b|access_token|integration""",
    unless="BroadcastChannel|localStorage",
)
# Code that waits for its sign-in window to close sees it as closed from the start.
_WATCHED_POPUP = Use(
    popup=True,
    only_if=r"(?i)\.open\([^;]{0,200}(?:oauth|authoriz|auth_?ur[li]|login|sign.?in)",
    unless="BroadcastChannel|localStorage|noopener|COOP|Cross-Origin-Opener",
)
_SUMSUB = Use(frame=f"https://in.sumsub.com/{HOLE} https://api.sumsub.com/{HOLE}", delegates="camera")
_RECAPTCHA = Use(scripts="https://www.google.com/recaptcha/api.js", unless=r"useRecaptchaNet|[eE]nterprise")
_RECAPTCHA_CODE = f"https://www.gstatic.com/recaptcha/releases/{HOLE}"
_TURNSTILE = Use(scripts="https://challenges.cloudflare.com/turnstile/v0/api.js", unless=r"injectScript\W+false")

VENDORS = (
    Vendor(
        "Google",
        "google.com translate.googleapis.com gstatic.com/charts gstatic.com/cv gstatic.com/cast",
        source="github.com/google/google-api-javascript-client/issues/796",
        loaders={"accounts.google.com/gsi/client": _GOOGLE_POPUP._replace(only_if=r"class\W[^>]*\bg_id_signin")},
        packages={
            "google.accounts": Package(
                {"id.renderButton": _GOOGLE_BUTTON, "oauth2.initTokenClient oauth2.initCodeClient": _GOOGLE_POPUP},
                global_name="google.accounts",
            ),
            "react-google-login": Package(
                {"default GoogleLogin useGoogleLogin": Use("https://apis.google.com/js/api.js", unless="jsSrc")}
            ),
            "vue3-google-login": Package(
                {"default": Use("https://accounts.google.com/gsi/client")}, passed_as_value=True
            ),
            "@react-oauth/google": Package(
                {
                    "GoogleOAuthProvider": Use(scripts="https://accounts.google.com/gsi/client"),
                    "GoogleLogin": _GOOGLE_BUTTON,
                    "useGoogleLogin": _GOOGLE_POPUP,
                }
            ),
        },
    ),
    Vendor(
        "Firebase",
        source="github.com/firebase/firebase-js-sdk/issues/6467",
        packages={
            "firebase/auth @firebase/auth @angular/fire/auth": Package(
                {
                    "signInWithPopup linkWithPopup reauthenticateWithPopup": _FIREBASE_POPUP,
                    "signInWithRedirect": _FIREBASE_REDIRECT,
                    "signInWithEmailAndPassword createUserWithEmailAndPassword": _FIREBASE,
                    "signInAnonymously signInWithCustomToken": _FIREBASE,
                    "RecaptchaVerifier": _RECAPTCHA,
                }
            ),
            "firebase/app-check": Package(
                {
                    "ReCaptchaV3Provider": _RECAPTCHA,
                    "ReCaptchaEnterpriseProvider": Use("https://www.google.com/recaptcha/enterprise.js"),
                }
            ),
            "firebase/compat/app": Package(
                {".signInWithPopup .linkWithPopup": _FIREBASE_POPUP}, global_name="firebase"
            ),
        },
    ),
    Vendor(
        "Auth0",
        packages={"@auth0/auth0-spa-js @auth0/auth0-react": Package({".loginWithPopup .getTokenWithPopup": _POPUP})},
    ),
    Vendor(
        "SimpleWebAuthn",
        packages={
            "@simplewebauthn/browser": Package(
                {
                    "startAuthentication": Use(features="publickey-credentials-get"),
                    "startRegistration": Use(features="publickey-credentials-create"),
                },
                global_name="SimpleWebAuthnBrowser",
            )
        },
    ),
    Vendor(
        "reCAPTCHA",
        "google.com/recaptcha gstatic.com/recaptcha recaptcha.net",
        pinnable="^/recaptcha/releases/",
        source="github.com/fecgov/openFEC/pull/5655, github.com/DFE-Digital/teaching-vacancies/pull/3365",
        loaders={
            "google.com/recaptcha/api.js": Use(_RECAPTCHA_CODE, "https://www.google.com/recaptcha/api2/anchor"),
            "google.com/recaptcha/enterprise.js": Use(
                _RECAPTCHA_CODE, "https://www.google.com/recaptcha/enterprise/anchor"
            ),
            "recaptcha.net/recaptcha/api.js": Use(frame="/recaptcha/api2/anchor"),
        },
        packages={
            "react-google-recaptcha": Package({"default": _RECAPTCHA}),
            "react-google-recaptcha-v3": Package({"GoogleReCaptchaProvider": _RECAPTCHA}),
            "next-recaptcha-v3": Package({"ReCaptchaProvider": _RECAPTCHA}),
            "vue-recaptcha": Package(
                {"VueRecaptcha": _RECAPTCHA._replace(unless="recaptcha-?[hH]ost|load-?[rR]ecaptcha")}
            ),
            "recaptcha-v3": Package({"load": _RECAPTCHA}),
            "vue-recaptcha-v3": Package({"VueReCaptcha": _RECAPTCHA}, passed_as_value=True),
            "ng-recaptcha ng-recaptcha-2": Package(
                {
                    "RecaptchaModule RecaptchaV3Module": _RECAPTCHA._replace(
                        unless_anywhere="RECAPTCHA_(?:BASE_URL|LOADER_OPTIONS)"
                    )
                },
                passed_as_value=True,
            ),
        },
    ),
    Vendor(
        "Turnstile",
        "challenges.cloudflare.com",
        source="github.com/nixopus/nixopus/pull/1333",
        loaders={"challenges.cloudflare.com/turnstile/": Use(frame=f"/cdn-cgi/challenge-platform/{HOLE}")},
        packages={
            "@marsidev/react-turnstile": Package({"Turnstile": _TURNSTILE}),
            "react-turnstile next-turnstile svelte-turnstile vue-turnstile": Package({"default Turnstile": _TURNSTILE}),
        },
    ),
    Vendor(
        "hCaptcha",
        "hcaptcha.com",
        source="spatie/laravel-csp, src/Presets/Hcaptcha.php",
        loaders={"hcaptcha.com/1/api.js": Use(frame=f"https://*.hcaptcha.com/captcha/{HOLE}")},
        packages={
            "@hcaptcha/react-hcaptcha": Package(
                {"default": Use(scripts="https://js.hcaptcha.com/1/api.js", unless="apihost|scriptSource")}
            ),
            "@hcaptcha/vue3-hcaptcha": Package(
                {"default": Use("https://hcaptcha.com/1/api.js", unless="[aA]pi-?[eE]ndpoint")}
            ),
        },
    ),
    Vendor(
        "Friendly Captcha",
        packages={"@friendlycaptcha/sdk": Package({"FriendlyCaptchaSDK": Use(frame=f"https://*.frcapi.com/{HOLE}")})},
    ),
    Vendor(
        "Sign in with Apple",
        packages={
            "react-apple-signin-auth": Package({"default": Use(f"https://appleid.cdn-apple.com/appleauth/{HOLE}")})
        },
    ),
    Vendor(
        "Microsoft sign-in",
        packages={
            "@azure/msal-browser": Package(
                {
                    "PublicClientApplication": Use(
                        connects="https://login.microsoftonline.com",
                        address_option=r"\bauthority\s*:",
                        unless_anywhere=r"b2clogin|ciamlogin|knownAuthorities",
                    )
                }
            )
        },
    ),
    Vendor(
        "Magic",
        packages={"magic-sdk": Package({"Magic": Use(frame=f"https://auth.magic.link/{HOLE}", unless="endpoint")})},
    ),
    Vendor(
        "Persona",
        "cdn.withpersona.com",
        embeds={"inquiry.withpersona.com withpersona.com/verify": Embed(features="camera")},
        packages={
            "persona": Package(
                {
                    "Client Inquiry": Use(
                        frame=f"https://inquiry.withpersona.com/{HOLE} https://withpersona.com/{HOLE}",
                        delegates="camera",
                    )
                },
                global_name="Persona",
            ),
            "persona-react": Package(
                {"default": Use(frame=f"https://inquiry.withpersona.com/{HOLE}", delegates="camera")}
            ),
        },
    ),
    Vendor(
        "Sumsub",
        "static.sumsub.com",
        embeds={"in.sumsub.com api.sumsub.com": Embed(features="camera")},
        packages={
            "@sumsub/websdk": Package({"init": _SUMSUB}, global_name="snsWebSdk"),
            "@sumsub/websdk-react": Package({"default": _SUMSUB}),
        },
    ),
    Vendor(
        "Veriff",
        packages={
            "@veriff/incontext-sdk": Package(
                {
                    "createVeriffFrame": Use(
                        frame=f"https://*.veriff.com/{HOLE} https://*.veriff.me/{HOLE}", delegates="camera"
                    )
                }
            )
        },
    ),
    Vendor(
        "the sign-in window",
        source="html.spec.whatwg.org/multipage/browsers.html#cross-origin-opener-policies",
        packages={"window.opener": Package({"postMessage": _CALLBACK}, global_name="opener")},
    ),
    Vendor(
        "the identity provider",
        source="html.spec.whatwg.org/multipage/browsers.html#cross-origin-opener-policies",
        packages={"window.open": Package({"default": _WATCHED_POPUP}, global_name="open", also_named="closed")},
    ),
    Vendor(
        "Clerk",
        packages={
            "@clerk/nextjs @clerk/clerk-react @clerk/react @clerk/vue": Package(
                {
                    "ClerkProvider": Use(
                        connects="https://*.clerk.accounts.dev",
                        workers="blob:",
                        unless_anywhere="proxyUrl|contentSecurityPolicy",
                    ),
                    "UserButton": Use(images=f"https://img.clerk.com/{HOLE}"),
                }
            )
        },
    ),
    Vendor("Arkose", "arkoselabs.com"),
    Vendor(
        "Fingerprint",
        "fpjscdn.net",
        packages={
            "@fingerprintjs/fingerprintjs-pro": Package(
                {"load": Use(f"https://fpnpmcdn.net/{HOLE}", unless="scriptUrlPattern")}
            )
        },
    ),
    Vendor("GeeTest", "geetest.com"),
    Vendor("Memberstack", "memberstack.com"),
    Vendor("Netlify Identity", "identity.netlify.com"),
    Vendor("Sift", "cdn.sift.com"),
)
