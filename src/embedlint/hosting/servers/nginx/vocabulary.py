"""This module lists nginx's directives by their meaning to the model, from the directive index at nginx.org."""

from __future__ import annotations

import re

PASSES = ("proxy_pass", "fastcgi_pass", "uwsgi_pass", "scgi_pass", "grpc_pass", "memcached_pass")
MORE_HEADERS = ("more_set_headers", "more_clear_headers")
SCRIPT = ("set", "if", "rewrite", "return", "break")
IN_A_SERVER = (*SCRIPT, "location", "try_files")
# Their blocks hold data, or directives that have nothing to do with HTTP responses.
TABLES = frozenset({"map", "types", "geo", "split_clients", "upstream", "events", "stream", "mail", "limit_except"})

# The least and the most arguments of each directive that the model reads.
ARGUMENTS = {
    "add_header": (2, 3),
    "add_header_inherit": (1, 1),
    "alias": (1, 1),
    "error_page": (2, 99),
    "if": (1, 99),
    "include": (1, 1),
    "listen": (1, 99),
    "location": (1, 2),
    "map": (2, 2),
    "return": (1, 2),
    "rewrite": (2, 3),
    "root": (1, 1),
    "set": (2, 2),
    "try_files": (2, 99),
} | dict.fromkeys(PASSES, (1, 1))

_KNOWN = frozenset(
    """
    absolute_redirect accept_mutex access_log add_after_body add_before_body add_trailer add_trailer_inherit
    addition_types allow break chunked_transfer_encoding connection_pool_size create_full_put_path daemon default_type
    deny disable_symlinks early_hints empty_gif env error_log etag expires flv http if_modified_since
    ignore_invalid_headers include index internal large_client_header_buffers load_module lock_file master_process
    max_headers max_ranges merge_slashes min_delete_depth more_clear_headers more_clear_input_headers more_set_headers
    more_set_input_headers output_buffers override_charset pcre_jit pid port_in_redirect postpone_output read_ahead
    recursive_error_pages request_pool_size reset_timedout_connection rewrite_log satisfy set_real_ip_from slice
    source_charset stub_status subrequest_output_buffer_size thread_pool timer_resolution underscores_in_headers
    uninitialized_variable_warn user valid_referers working_directory js_import js_path js_set js_var perl_set
    """.split()  # noqa: SIM905
)
_FAMILIES = re.compile(
    r"""(?x) (?: acme | aio | ancient_browser | auth_basic | auth_delay | auth_request | autoindex | brotli | charset
    | client | dav | directio | fancyindex | fastcgi | geoip2? | grpc | gunzip | gzip | http[23] | image_filter
    | keepalive | limit | lingering | log | lua | map_hash | memcached | mirror | modern_browser | modsecurity | mp4
    | msie | open_(?:log_)?file_cache | opentelemetry | opentracing | otel | proxy | quic | real_ip | referer_hash
    | resolver | scgi | secure_link | send | sendfile | server | ssi | ssl | subs?_filter | tcp | types_hash | userid
    | uwsgi | variables_hash | vhost_traffic_status | worker | zstd | init_(?:worker_)?by_lua ) (?:_|$)
    (?! .* rewrite_by_lua )"""
)

# Files that come with nginx, a distribution or Certbot, and set no response header.
STOCK_INCLUDE = re.compile(
    r"""(?x) (?:^|/) (?: mime\.types | (?:fastcgi|proxy|uwsgi|scgi)_params | fastcgi\.conf | fastcgi-php\.conf
    | options-ssl-nginx\.conf | snakeoil\.conf | koi-utf | koi-win | win-utf
    | (?:modules(?:-enabled)?|default\.d)/[^/]+ ) $"""
)


def is_known(name: str) -> bool:
    return name in _KNOWN or name in ARGUMENTS or name in TABLES or bool(_FAMILIES.match(name))
