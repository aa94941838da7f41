"""A small site on each stack. Each has a sign-in page and sends no policy."""

LOGIN = '<html><form method="post"><input type="password" name="password"></form></html>\n'
HOME = "<html><p>Hello</p></html>\n"
STATIC = {"public/index.html": HOME, "public/login.html": LOGIN, "public/admin/index.html": HOME}
JSX_PAGES = {
    "package.json": '{"dependencies": {"next": "15.0.0"}}',
    "app/page.jsx": "export default function Page() { return <p>Hello</p>; }\n",
    "app/login/page.jsx": 'export default function Page() { return <input type="password" />; }\n',
}
NUXT = {"package.json": '{"dependencies": {"nuxt": "4.0.0"}}', "pages/login.vue": f"<template>{LOGIN}</template>"}
LARAVEL = {
    "composer.json": '{"require": {"laravel/framework": "^11"}, "autoload": {"psr-4": {"App\\\\": "app/"}}}',
    "artisan": "",
    "routes/web.php": "<?php\nRoute::get('/login', fn () => view('login'));\n",
    "resources/views/login.blade.php": LOGIN,
}
ASPNET = {"Shop.csproj": '<Project Sdk="Microsoft.NET.Sdk.Web"></Project>', "Pages/Login.cshtml": f"@page\n{LOGIN}"}

SITES = {
    "nginx": STATIC | {"nginx.conf": "server {\n    listen 80; # plain\n    root /srv/public;\n}\n"},
    "nginx-on-one-line": STATIC | {"nginx.conf": "server { root /srv/public; }"},
    "nginx-with-other-headers": STATIC
    | {
        "nginx.conf": "events {}\nhttp {\n  add_header X-Frame-Options DENY;\n  server {\n    listen 80;\n"
        "    root /srv/public;\n"
        "    location /admin/ { add_header Cache-Control no-store; add_header X-Frame-Options DENY; }\n  }\n}\n"
    },
    "nginx-single-page": STATIC
    | {"nginx.conf": "server {\n  listen 80;\n  root /srv/public;\n  location / { try_files $uri /index.html; }\n}\n"},
    "apache": STATIC
    | {"sites-enabled/site.conf": "<VirtualHost *:80>\n    DocumentRoot /srv/public\n</VirtualHost>\n"},
    "htaccess": STATIC | {"public/.htaccess": "Header set X-Frame-Options DENY\n"},
    "htaccess-in-a-subfolder": STATIC | {"public/api/.htaccess": "RewriteEngine On\nRewriteRule ^ index.php\n"},
    "caddy": STATIC | {"Caddyfile": "shop.example {\n\troot * /srv/public\n\tfile_server\n}\n"},
    "caddy-without-braces": STATIC | {"Caddyfile": ":80\nroot * /srv/public\nfile_server\n"},
    "netlify": STATIC | {"netlify.toml": '[build]\n  publish = "public"'},
    "headers-file": STATIC | {"public/_headers": "/*\n  X-Frame-Options: DENY\n"},
    "cloudflare": STATIC | {"wrangler.toml": 'name = "shop"\npages_build_output_dir = "public"\n'},
    "vercel": STATIC | {"vercel.json": "{}"},
    "vercel-with-rules": STATIC
    | {"vercel.json": '{\n  "headers": [\n    {"source": "/a", "headers": [{"key": "A", "value": "b"}]}\n  ]\n}\n'},
    "firebase": STATIC | {"firebase.json": '{\n  "hosting": {\n    "public": "public"\n  }\n}\n'},
    "azure": STATIC | {"public/staticwebapp.config.json": "{}"},
    "next": JSX_PAGES,
    "next-wrapped": JSX_PAGES
    | {
        "next.config.ts": "const config: NextConfig = {\n  poweredByHeader: false,\n};\nexport default withA(config);\n"
    },
    "next-by-phase": JSX_PAGES
    | {
        "next.config.js": "module.exports = (phase) => {\n"
        '  return phase !== "phase-development-server" ? {\n    compress: true,\n  } : {};\n};\n'
    },
    "next-with-headers": JSX_PAGES
    | {
        "next.config.js": "module.exports = {\n  async headers() {\n    return [\n"
        '      { source: "/a", headers: [{ key: "A", value: "b" }] },\n    ];\n  },\n};\n'
    },
    "nuxt": NUXT | {"nuxt.config.ts": "export default defineNuxtConfig({});\n"},
    "sveltekit": {
        "package.json": '{"devDependencies": {"@sveltejs/kit": "2.0.0"}}',
        "src/routes/login/+page.svelte": LOGIN,
    },
    "astro": {
        "package.json": '{"dependencies": {"astro": "5.0.0"}}',
        "astro.config.mjs": 'export default { output: "server" };',
        "src/pages/login.astro": LOGIN,
    },
    "express": STATIC
    | {
        "package.json": '{"dependencies": {"express": "5"}}',
        "server.js": 'const express = require("express");\nconst site = express();\n'
        'site.use(express.static("public"));\nsite.listen(process.argv[2], "127.0.0.1");\n',
    },
    "fastify": {
        "package.json": '{"dependencies": {"fastify": "5"}}',
        "server.js": 'const app = require("fastify")({\n  logger: true,\n});\n'
        'app.get("/login", (request, reply) => reply.type("text/html").send("<p>Sign in</p>"));\n',
    },
    "hono": {
        "package.json": '{"dependencies": {"hono": "4"}}',
        "server.js": 'import { Hono } from "hono";\nconst app = new Hono();\n'
        'app.get("/login", (c) => c.html("<p>Sign in</p>"));\nexport default app;\n',
    },
    "flask": {
        "app.py": "from flask import Flask, render_template\n\n\ndef create_app():\n"
        "    site = Flask(\n        __name__\n    )\n\n"
        '    @site.get("/login")\n    def login():\n        return render_template("login.html")\n\n    return site\n',
        "templates/login.html": LOGIN,
    },
    "fastapi": {
        "app.py": "from fastapi import FastAPI\nfrom fastapi.responses import FileResponse\n\napp = FastAPI()\n\n\n"
        '@app.get("/login")\ndef login():\n    return FileResponse("login.html")\n',
        "login.html": LOGIN,
    },
    "django": {
        "manage.py": "",
        "shop/__init__.py": "",
        "shop/settings.py": 'INSTALLED_APPS = []\nROOT_URLCONF = "shop.urls"\n'
        'MIDDLEWARE = [\n    "django.middleware.common.CommonMiddleware",\n]\n',
        "shop/urls.py": "from django.urls import path\nfrom django.views.generic import TemplateView\n\n"
        'urlpatterns = [path("login/", TemplateView.as_view(template_name="login.html"))]\n',
        "templates/login.html": LOGIN,
    },
    "rails": {
        "Gemfile": 'gem "rails"\n',
        "config/application.rb": "module Shop\n  class Application < Rails::Application\n  end\nend\n",
        "config/routes.rb": 'Rails.application.routes.draw do\n  get "login", to: "pages#login"\nend\n',
        "app/controllers/pages_controller.rb": "class PagesController < ActionController::Base\nend\n",
        "app/views/pages/login.html.erb": LOGIN,
    },
    "laravel": LARAVEL
    | {
        "bootstrap/app.php": "<?php\nuse Illuminate\\Foundation\\Application;\n"
        "return Application::configure(basePath: dirname(__DIR__))\n"
        "    ->withRouting(web: __DIR__.'/../routes/web.php')\n"
        "    ->withMiddleware(function (Middleware $middleware): void {\n        //\n    })->create();\n"
    },
    "laravel-kernel": LARAVEL
    | {
        "app/Http/Kernel.php": "<?php\nnamespace App\\Http;\nclass Kernel extends HttpKernel\n{\n"
        "    protected $middleware = [\n    ];\n}\n"
    },
    "symfony": {
        "composer.json": '{"require": {"symfony/framework-bundle": "^7"}}',
        "config/services.yaml": "services:\n  _defaults: {autoconfigure: true}\n  App\\:\n    resource: ../src/\n",
        "src/Controller/Pages.php": "<?php\nnamespace App\\Controller;\nclass Pages extends AbstractController {\n"
        "#[Route('/login')]\npublic function login() { return $this->render('login.html.twig'); }\n}\n",
        "templates/login.html.twig": LOGIN,
    },
    "aspnet": ASPNET
    | {"Program.cs": "var app = WebApplication.CreateBuilder(args).Build();\napp.MapRazorPages();\napp.Run();\n"},
    "spring": {
        "pom.xml": "<project><dependencies><dependency><groupId>org.springframework.boot</groupId>"
        "<artifactId>spring-boot-starter-web</artifactId></dependency></dependencies></project>",
        "src/main/java/shop/Shop.java": "package shop;\nimport org.springframework.stereotype.Controller;\n"
        '@SpringBootApplication\n@Controller\npublic class Shop {\n@GetMapping("/login")\n'
        'public String login() { return "login"; }\n}\n',
        "src/main/resources/templates/login.html": LOGIN,
    },
}
