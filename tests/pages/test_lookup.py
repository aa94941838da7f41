"""The page that answers a path, for frames, links and widgets alike."""

import pytest

from embedlint.pages.lookup import RouteIndex

ROUTES = ("/:rest*", "/:team/:board", "/chart/:id", "/chart/new", "/docs/")


@pytest.mark.parametrize(
    ("path", "route"),
    [
        ("/chart/new/", "/chart/new"),
        ("/chart/7", "/chart/:id"),
        ("/sales/7", "/:team/:board"),
        ("/docs/index.html", "/docs/"),
        ("/a/b/c", "/:rest*"),
    ],
)
@pytest.mark.parametrize("routes", [ROUTES, ROUTES[::-1]])
def test_the_most_specific_route_answers(routes, path, route):
    assert RouteIndex((name, name) for name in routes).page_at(path) == route


def test_no_route_may_answer():
    assert RouteIndex([("/chart/:id", "chart")]).page_at("/chart") is None
