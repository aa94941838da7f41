"""Vendors of chat, comments, forms, consent banners and other widgets."""

from embedlint.core.values import HOLE
from embedlint.data.vendors.entry import Embed, Package, Use, Vendor

_TYPEFORM = Use(frame=f"https://form.typeform.com/{HOLE} https://form.typeform.eu/{HOLE}", unless="domain")
_DISQUS = Use(frame=f"https://disqus.com/embed/{HOLE}")
_GISCUS = Use(frame=f"https://giscus.app/{HOLE}")

VENDORS = (
    Vendor(
        "Intercom",
        "intercom.io intercomcdn.com",
        source="nuxt/scripts, its registry; spatie/laravel-csp, src/Presets/Intercom.php",
        loaders={
            "widget.intercom.io/widget/": Use(
                f"https://js.intercomcdn.com/{HOLE}", connects="https://*.intercom.io wss://*.intercom.io"
            )
        },
        packages={
            "@intercom/messenger-js-sdk react-use-intercom": Package(
                {"default Intercom IntercomProvider": Use(scripts=f"https://widget.intercom.io/widget/{HOLE}")}
            )
        },
    ),
    Vendor(
        "Crisp",
        "crisp.chat",
        source="docs.crisp.chat/guides/others/whitelisting-our-systems/crisp-domain-names",
        loaders={
            "client.crisp.chat/l.js": Use(
                connects="wss://client.relay.crisp.chat",
                styles=f"/{HOLE}",
                fonts=f"/{HOLE}",
                images=f"https://image.crisp.chat/{HOLE}",
            )
        },
        packages={
            "crisp-sdk-web": Package({"Crisp.configure": Use("https://client.crisp.chat/l.js", unless="clientUrl")})
        },
    ),
    Vendor(
        "Calendly",
        "calendly.com",
        source="the package's own frame",
        loaders={"assets.calendly.com/assets/external/widget.js": Use(frame=f"https://calendly.com/{HOLE}")},
        packages={
            "react-calendly": Package(
                {"InlineWidget PopupWidget PopupButton PopupModal": Use(frame=f"https://calendly.com/{HOLE}")}
            )
        },
    ),
    Vendor(
        "giscus",
        "giscus.app",
        source="github.com/giscus/giscus/issues/1560",
        loaders={"giscus.app/client.js": _GISCUS},
        embeds={"giscus.app": Embed(lacks_coep=True)},
        packages={"@giscus/react": Package({"default": _GISCUS._replace(unless=r"\bhost\s*=")})},
    ),
    Vendor("accessiBe", "acsbapp.com"),
    Vendor("AddThis", "addthis.com"),
    Vendor("AddToAny", "addtoany.com"),
    Vendor("AMP", "cdn.ampproject.org"),
    Vendor("asciinema", "asciinema.org"),
    Vendor("Axeptio", "axept.io"),
    Vendor("beehiiv", "beehiiv.com"),
    Vendor("Bluesky", "embed.bsky.app"),
    Vendor("Branch", "cdn.branch.io"),
    Vendor("Brevo", "brevo.com"),
    Vendor(
        "Cal.com",
        "cal.com",
        loaders={"app.cal.com/embed/embed.js": Use(frame=f"https://app.cal.com/{HOLE} https://cal.com/{HOLE}")},
        packages={
            "@calcom/embed-react @calcom/embed-snippet": Package(
                {"default getCalApi": Use("https://app.cal.com/embed/embed.js", unless=r"embedJsUrl|/embed\.js")}
            )
        },
    ),
    Vendor("Canny", "canny.io"),
    Vendor("Chatbase", "chatbase.co"),
    Vendor("Chatwoot", "app.chatwoot.com /packs/js/sdk.js"),
    Vendor("CodePen", "codepen.io"),
    Vendor("Cookie Script", "cookie-script.com"),
    Vendor(
        "Cookiebot",
        "cookiebot.com cookiebot.eu",
        source="support.cookiebot.com/hc/en-us/articles/360018907220",
        loaders={
            f"consent.cookiebot.{domain}/uc.js": Use(
                frame=f"https://consentcdn.cookiebot.{domain}/{HOLE}", connects=f"https://consentcdn.cookiebot.{domain}"
            )
            for domain in ("com", "eu")
        },
    ),
    Vendor("CookieYes", "cdn-cookieyes.com"),
    Vendor("Customer.io", "customer.io"),
    Vendor("Didomi", "privacy-center.org"),
    Vendor(
        "Disqus",
        "disqus.com",
        source="github.com/timlrx/tailwind-nextjs-starter-blog/issues/927",
        loaders={"disqus.com/embed.js": _DISQUS},
        packages={"disqus-react": Package({"DiscussionEmbed": _DISQUS})},
    ),
    Vendor("Drift", "driftt.com"),
    Vendor("Dropbox", "dropbox.com/static/api"),
    Vendor("Elfsight", "elfsight.com elfsightcdn.com"),
    Vendor("Eventbrite", "eventbrite.com"),
    Vendor("Font Awesome Kit", "kit.fontawesome.com"),
    Vendor("Freshworks", "freshchat.com freshworks.com fw-cdn.com"),
    Vendor("Front", "chat-assets.frontapp.com"),
    Vendor("GitHub", "gist.github.com buttons.github.io"),
    Vendor("Gorgias", "gorgias.chat"),
    Vendor("Headway", "headwayapp.co"),
    Vendor("Help Scout", "helpscout.net"),
    Vendor(
        "HubSpot",
        "hs-scripts.com hsforms.net hs-analytics.net hsappstatic.net hs-banner.com hscta.net",
        packages={"react-hubspot-form": Package({"default": Use("https://js.hsforms.net/forms/v2.js")})},
    ),
    Vendor("iubenda", "iubenda.com"),
    Vendor("JivoChat", "jivosite.com jivo.ru"),
    Vendor("Jotform", "jotform.com jotfor.ms"),
    Vendor("Kakao", "dapi.kakao.com developers.kakao.com t1.daumcdn.net"),
    Vendor("kapa.ai", "widget.kapa.ai"),
    Vendor("Kit", "convertkit.com ck.page kit.com"),
    Vendor("Klaviyo", "klaviyo.com"),
    Vendor("LINE", "line-scdn.net"),
    Vendor(
        "LiveChat",
        "livechatinc.com",
        packages={
            "@livechat/widget-react @livechat/widget-vue": Package(
                {"LiveChatWidget": Use("https://cdn.livechatinc.com/tracking.js")}
            )
        },
    ),
    Vendor("LivePerson", "liveperson.net"),
    Vendor("Mailchimp", "chimpstatic.com list-manage.com s3.amazonaws.com/downloads.mailchimp.com"),
    Vendor("MailerLite", "mailerlite.com"),
    Vendor("Marketo", "marketo.net marketo.com"),
    Vendor("Olark", "olark.com"),
    Vendor(
        "OneSignal",
        "onesignal.com",
        packages={
            "react-onesignal": Package({"init": Use(f"https://cdn.onesignal.com/sdks/{HOLE}", unless="scriptSrc")})
        },
    ),
    Vendor("OneTrust", "cookielaw.org onetrust.com cookiepro.com"),
    Vendor("Osano", "cmp.osano.com"),
    Vendor("Rewardful", "r.wdfl.co"),
    Vendor(
        "react-social-media-embed",
        packages={
            "react-social-media-embed": Package(
                {
                    "TikTokEmbed": Use("https://www.tiktok.com/embed.js"),
                    "InstagramEmbed": Use("https://www.instagram.com/embed.js"),
                    "FacebookEmbed": Use("https://connect.facebook.net/en_US/sdk.js"),
                }
            )
        },
    ),
    Vendor("Salesforce", "pardot.com service.force.com"),
    Vendor("ShareThis", "sharethis.com"),
    Vendor("Smartsupp", "smartsuppchat.com"),
    Vendor("Speaker Deck", "speakerdeck.com"),
    Vendor("Statuspage", "statuspage.io"),
    Vendor("Tally", "tally.so"),
    Vendor(
        "tawk.to",
        "tawk.to",
        packages={
            "@tawk.to/tawk-messenger-react": Package(
                {"default": Use(f"https://embed.tawk.to/{HOLE}", unless="basePath")}
            )
        },
    ),
    Vendor("Telegram", "telegram.org"),
    Vendor("Termly", "termly.io"),
    Vendor("Tidio", "tidio.co"),
    Vendor("TradingView", "tradingview.com"),
    Vendor("TrustArc", "trustarc.com"),
    Vendor("Trustpilot", "trustpilot.com"),
    Vendor(
        "Typeform",
        "typeform.com",
        packages={
            "@typeform/embed": Package(
                {"createWidget createPopup createSlider createPopover createSidetab": _TYPEFORM}
            ),
            "@typeform/embed-react": Package({"Widget PopupButton SliderButton Popover Sidetab": _TYPEFORM}),
        },
    ),
    Vendor("Usercentrics", "usercentrics.eu"),
    Vendor("UserWay", "userway.org"),
    Vendor(
        "utterances",
        "utteranc.es",
        source="utterance/utterances, src/client.ts",
        loaders={"utteranc.es/client.js": Use(frame="/utterances.html")},
    ),
    Vendor("VK", "vk.com"),
    Vendor("Voiceflow", "cdn.voiceflow.com"),
    Vendor("Weglot", "cdn.weglot.com"),
    Vendor("Yotpo", "yotpo.com"),
    Vendor(
        "Zendesk",
        "zdassets.com zopim.com zendesk.com",
        source="developer.zendesk.com/documentation/zendesk-web-widget-sdks/sdks/web/csp",
        loaders={"static.zdassets.com/ekr/snippet.js": Use(connects="https://*.zdassets.com https://*.zendesk.com")},
        packages={"react-zendesk": Package({"default": Use("https://static.zdassets.com/ekr/snippet.js")})},
    ),
    Vendor("Zoho", "zoho.com zohopublic.com"),
)
