"""Words in a route that say what the page is for. Our own lists, from the default routes of common frameworks."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Phrases are written without their separators: "signin" is also `sign-in`, `sign_in` and `signIn`.
SENSITIVE = {
    "sign-in": _words("login logon signin signon signup sso 2fa mfa otp password passwords passkey passkeys"),
    "payment": _words("checkout payment payments pay billing creditcard"),
    "admin": _words("admin administrator backoffice controlpanel superadmin"),
}

# These mean signing in only beside an account word or at the top: `/events/7/register` does not.
SIGN_IN_NEAR_ACCOUNT = _words("register registration auth authenticate")
ACCOUNT = _words("account accounts user users customer customers member members auth identity my app portal")

# What may stand beside a sensitive word in one segment. Any other word makes it a title, as in `login-tips`.
QUALIFIERS = ACCOUNT | _words(
    """add area card change code confirm console create dashboard details edit express forgot forgotten form guest
    history home index info local lost manage method methods new now order page panel recover recovery reset review
    screen secure set settings setup site staff step super update verify view wp"""
)

# After one of these, in the singular, `/:id/checkout` takes a payment. After any other it lends something out.
FOR_SALE = _words(
    """account basket booking campaign cart course donation event invoice listing membership offer order org
    organization package plan purchase quote reservation restaurant shop store subscription team tenant ticket
    workspace"""
)

# Below these, pages are about a subject.
EDITORIAL = _words(
    """article articles blog blogs case-studies category categories changelog compare doc docs documentation faq
    features glossary guide guides handbook help howto how-to integrations kb learn legal manual news post posts
    product products recipes reference resources solutions support tag tags topics tutorial tutorials use-cases wiki"""
)

# A last segment that only passes the visitor on.
PASSING = _words("callback redirect logout signout sign-out log-out")

# Templates in these folders are parts of pages, or no pages at all.
FRAGMENTS = _words("components partials includes _includes layouts _layouts macros widgets icons")
MAIL = _words("email emails mail mails mailer mailers")

# A password field on one of these pages is a specimen.
SHOWCASES = _words("styleguide style-guide style_guide design-system pattern-library kitchen-sink storybook")
