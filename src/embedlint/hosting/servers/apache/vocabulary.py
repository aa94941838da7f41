"""This module lists Apache's directives and modules by their meaning to the model, from httpd 2.4's index."""

from __future__ import annotations

import re

REDIRECTS = ("redirect", "redirectmatch", "redirectpermanent", "redirecttemp")
ALIASES = ("alias", "aliasmatch", "scriptalias", "scriptaliasmatch", "wsgiscriptalias")
PROXIES = ("proxypass", "proxypassmatch")
SET_ENV_IF = ("setenvif", "setenvifnocase", "setenvifexpr", "browsermatch", "browsermatchnocase")
REWRITING = ("rewriteengine", "rewritebase", "rewriteoptions", "rewritecond", "rewriterule")
REQUIREMENTS = ("require", "<requireall", "<requireany", "<requirenone")
CONDITIONS = ("<if", "<elseif", "<else")

# The directives that the model reads: the class of `AllowOverride` that admits each to an .htaccess file ("" for none),
# and its least number of arguments.
MODELLED = {
    "": dict.fromkeys(
        (
            *ALIASES,
            *PROXIES,
            *("<virtualhost", "<directory", "<directorymatch", "<location", "<locationmatch", "<proxy", "<proxymatch"),
            *("documentroot", "servername", "serveralias", "allowoverride", "allowoverridelist", "accessfilename"),
            *("listen", "include", "includeoptional", "define", "undefine", "loadmodule", "proxyerroroverride"),
        ),
        1,
    ),
    "fileinfo": {
        **dict.fromkeys((*REDIRECTS, *SET_ENV_IF, *REWRITING, "setenv", "unsetenv", "sethandler", "forcetype"), 1),
        **dict.fromkeys(("header", "requestheader", "rewritecond", "rewriterule", "errordocument", "addtype"), 2),
        "acceptpathinfo": 1,
    },
    "indexes": dict.fromkeys(("directoryindex", "directoryslash", "fallbackresource"), 1),
    "authconfig": {**dict.fromkeys(REQUIREMENTS, 0), "require": 1, "satisfy": 1},
    "limit": {"order": 1, "allow": 2, "deny": 2},
    "options": {"options": 1},
    "all": dict.fromkeys(("<files", "<filesmatch", "<if", "<elseif"), 1) | {"<else": 0},
}
OVERRIDE_CLASS = {name: kind for kind, names in MODELLED.items() for name in names}
LEAST_ARGUMENTS = {name: least for names in MODELLED.values() for name, least in names.items()}

# These change neither a policy header nor which sections a request gets.
_HARMLESS = re.compile(
    r"""(?x) (?: accept | add | allow | auth | balancer | brotli | buffer | cache | cgi | check | content | cookie
    | core | custom | dav | default | deflate | dos | enable | error | expires | extended | fcgid | file | filter
    | force | graceful | group | h2 | headername | hostname | http | index | keepalive | language | ldap | limit
    | listen | log
    | max | md | mime | min | modpagespeed | mutex | oidc | passenv | php | pid | protocol | proxy | readme | remoteip
    | remove | request | rewrite(?:map|log) | rlimit | scoreboard | script | sec | sendbuffer | server | session
    | set(?:in|out)put | ssi | ssl | start | substitute | suexec | suphp | thread | timeout | trace | transfer | types
    | usecanonical | user | wsgi | xbithack | xsendfile | <mdomain | <authn | loadfile | mergeslashes | multiviews
    | directorycheck | action$ )"""
)

# What a config that loads no modules of its own is taken to have.
USUAL_MODULES = frozenset(
    {"alias", "authz_core", "authz_host", "dir", "env", "expires", "headers", "mime", "proxy", "proxy_http"}
    | {"rewrite", "setenvif", "ssl"}
)
BUILT_IN_MODULES = frozenset({"core", "so", "http", "http_core"})
SOMETIMES_BUILT_IN = re.compile(r"version|unixd|log_config|logio|watchdog|mpm_\w+|event|prefork|worker")

# Files that come with Apache, a distribution or Certbot, and set no policy header.
STOCK_INCLUDE = re.compile(
    r"""(?x) (?:^|/) (?: options-ssl-apache\.conf | ports\.conf | (?:mods-enabled|conf\.modules\.d)/[^/]+
    | extra/(?:proxy-html|httpd-(?:mpm|default|languages|autoindex))\.conf | serve-cgi-bin\.conf ) $"""
)


def is_harmless(name: str) -> bool:
    return bool(_HARMLESS.match(name))


def module_named(written: str) -> str | None:
    """Return `headers` for `mod_headers.c` and `headers_module`, and `None` for what can name no module."""
    found = re.fullmatch(r"(?:mod_)?(\w+)\.c(?:pp)?|(\w+)_module|(\w+)", written)
    return found and (found[1] or found[2])
