"""This module determines where a framework in Ruby, PHP, C#, Java or Go gets a header for every page."""

from __future__ import annotations

from collections.abc import Iterator

from embedlint.hosting.site_wide.addition import (
    HEADER,
    Addition,
    Goal,
    after,
    double_quoted,
    found_in,
    inside,
    new_file,
    quoted,
)
from embedlint.project.paths import folder_of, is_within


def rails(goal: Goal) -> Iterator[Addition]:
    """Add a default header, since the `permissions_policy` block of Rails sends only the older `Feature-Policy`."""
    line = f'Rails.application.config.action_dispatch.default_headers["{HEADER}"] = {quoted(goal.policy.value)}'
    yield new_file(goal, "config/initializers/permissions_policy_header.rb", line)


def laravel(goal: Goal) -> Iterator[Addition]:
    namespace = _namespace_of(goal, "app")
    name = f"\\{namespace}\\Http\\Middleware\\PermissionsPolicy::class"
    lines = f"""<?php

namespace {namespace or "App"}\\Http\\Middleware;

class PermissionsPolicy
{{
    public function handle($request, \\Closure $next)
    {{
        $response = $next($request);
        $response->headers->set('{HEADER}', {_php_value(goal, "$request")});

        return $response;
    }}
}}"""
    kernel, bootstrap = goal.first_file("app/Http/Kernel.php"), goal.first_file("bootstrap/app.php")
    if not namespace:
        yield Addition("as a global middleware, in your application's namespace", lines)
        return
    yield new_file(goal, "app/Http/Middleware/PermissionsPolicy.php", lines)
    if listing := found_in(kernel, r"protected \$middleware\s*=\s*\["):
        yield inside(listing, f"{name},")
    elif callback := found_in(bootstrap, r"->withMiddleware\(\s*(?:static )?function \(Middleware \$middleware\).*\{"):
        yield inside(callback, f"$middleware->append({name});")
    else:
        yield Addition("to the global middleware", name)


def symfony(goal: Goal) -> Iterator[Addition]:
    namespace = _namespace_of(goal, "src")
    lines = f"""<?php

namespace {namespace or "App"}\\EventSubscriber;

use Symfony\\Component\\EventDispatcher\\EventSubscriberInterface;
use Symfony\\Component\\HttpKernel\\Event\\ResponseEvent;

class PermissionsPolicySubscriber implements EventSubscriberInterface
{{
    public static function getSubscribedEvents(): array
    {{
        return ['kernel.response' => 'onResponse'];
    }}

    public function onResponse(ResponseEvent $event): void
    {{
        $event->getResponse()->headers->set('{HEADER}', {_php_value(goal, "$event->getRequest()")});
    }}
}}"""
    if namespace:
        yield new_file(goal, "src/EventSubscriber/PermissionsPolicySubscriber.php", lines)
    else:
        yield Addition("as an event subscriber, in your application's namespace", lines)


def _namespace_of(goal: Goal, folder: str) -> str | None:
    manifest = goal.first_file("composer.json")
    if not found_in(manifest, "psr-4"):
        return "App"
    entry = found_in(manifest, rf'(?<=")\w+(?=\\\\"\s*:\s*"{folder}/?")')
    return entry.text if entry else None


def _php_value(goal: Goal, request: str) -> str:
    policy = goal.policy
    if not policy.closed_sections:
        return f"'{policy.value}'"
    test = f"preg_match('#{policy.sections_pattern}(/|$)#', {request}->getPathInfo())"
    return f"{test} ? '{policy.closed_value}' : '{policy.value}'"


def wordpress(goal: Goal) -> Iterator[Addition]:
    """Add a hook on `init`, since `send_headers` misses the sign-in and admin pages."""
    line = f"add_action('init', function () {{ header('{HEADER}: {goal.policy.value}'); }});"
    yield Addition("to a plugin, or the theme's functions.php", line)


def php(goal: Goal) -> Iterator[Addition]:
    yield Addition("to a file that every page includes, before any output", f"header('{HEADER}: {goal.policy.value}');")


def aspnet(goal: Goal) -> Iterator[Addition]:
    setting = f'context.Response.Headers["{HEADER}"] = {double_quoted(goal.policy.value)};'
    line = f".Use(async (context, next) => {{ {setting} await next(); }});"
    file = goal.host.span.source
    if configure := found_in(
        goal.first_file("Startup.cs") or file, r"void Configure\(\s*IApplicationBuilder app\b[^{]*\{"
    ):
        yield inside(configure, f"app{line}")
    elif built := found_in(file, r"^[ \t]*(?:var|WebApplication) \w+ = [^;]*\.Build\(\);"):
        yield after(built, built.text.split()[1] + line)
    else:
        yield Addition("before all other middleware", f"app{line}")


def spring(goal: Goal) -> Iterator[Addition]:
    """Add a filter to the package of the application's class, which Spring Boot scans."""
    project = goal.project
    sources = [path for path in project.ending(".java") if is_within(path, goal.host.folder)]
    main = next((project.read(path) for path in sources if project.mentions(path, b"@SpringBootApplication")), None)
    package = found_in(main, r"^package [\w.]+;")
    is_javax = any(project.mentions(path, b"javax.servlet", b"javax.persistence") for path in sources)
    servlet = "javax.servlet" if is_javax else "jakarta.servlet"
    lines = f"""import {servlet}.FilterChain;
import {servlet}.ServletException;
import {servlet}.http.HttpServletRequest;
import {servlet}.http.HttpServletResponse;
import java.io.IOException;
import org.springframework.stereotype.Component;
import org.springframework.web.filter.OncePerRequestFilter;

@Component
public class PermissionsPolicyFilter extends OncePerRequestFilter {{
    @Override
    protected void doFilterInternal(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws ServletException, IOException {{
        response.setHeader("{HEADER}", {double_quoted(goal.policy.value)});
        chain.doFilter(request, response);
    }}
}}"""
    if package:
        yield new_file(goal, "PermissionsPolicyFilter.java", f"{package.text}\n\n{lines}", folder_of(package.path))
    else:
        yield Addition("as PermissionsPolicyFilter.java, in a package that Spring scans", lines)


def go(goal: Goal) -> Iterator[Addition]:
    lines = f"""func withPermissionsPolicy(next http.Handler) http.Handler {{
    return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {{
        w.Header().Set("{HEADER}", {double_quoted(goal.policy.value)})
        next.ServeHTTP(w, r)
    }})
}}"""
    yield Addition("to the server's package, and wrap the server's handler in it", lines)
