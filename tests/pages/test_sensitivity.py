import pytest

from embedlint.pages.sensitivity import kind_of_route

SENSITIVE = {
    "sign-in": "/login /en/sign-in /users/sign_in /account/register /auth/reset /wp-login.php /Account/LogIn /2fa",
    "payment": "/checkout /shop/checkout/:step /settings/billing /payment-methods /orders/:id/checkout "
    "/en/:channel/checkout",
    "admin": "/admin /admin/users/:id /wp-admin/ /backoffice.html",
    None: "/ /blog/login /docs/payments /login-tips /events/7/register /api/login /logout /auth/callback /author "
    "/payload /administering /admin/app.js /2024/05/checkout /hardware/:id/checkout",
}


@pytest.mark.parametrize(("kind", "route"), [(kind, one) for kind, all_ in SENSITIVE.items() for one in all_.split()])
def test_kind_of_route(kind, route):
    assert kind_of_route(route) == kind
