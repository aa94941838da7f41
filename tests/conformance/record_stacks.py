#!/usr/bin/env python3
"""Record the policy headers that real applications and proxies send for embedlint's test cases.

    record_stacks.py CASES_DIR            write the answers into each expected.json
    record_stacks.py CASES_DIR --check    compare with expected.json, change nothing

A case is a folder named <stack>-<topic>, or <proxy>-before-<stack>[-<topic>]. It holds what a user's repository would
hold, and an expected.json that lists the URLs to request. The headers recorded are those that its first request names,
or else Permissions-Policy. A copy of the case is served on 127.0.0.1 only, and differs in these ways:

* The files of boot/<stack> are added where the case has none of its own.
* A proxy listens on port 80, and a Go program on ":8080". Each becomes a free loopback port.
* Every target of a proxy becomes the application behind it, or else a stub that answers 200 with no policy headers.
"""

import argparse
import contextlib
import http.server
import json
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import yaml

sys.path.insert(0, str(Path(__file__).parent.parent))
from conformance.record_servers import APACHE_MODULE_DIR, LOOPBACK, CaseError, StubHandler, ask, running

BOOT = Path(__file__).parent / "boot"
# Where Debian's packages keep their libraries.
PHP_LIBRARIES, GO_LIBRARIES = Path("/usr/share/php"), Path("/usr/share/gocode")
GO_OWNERS = ("go-chi", "gin-gonic", "gorilla", "labstack", "unrolled")
JARS, WORDPRESS = Path("/usr/share/java"), Path("/usr/share/wordpress")


@dataclass(frozen=True)
class Copy:
    """A case on its way to being served."""

    site: Path
    run: Path  # for whatever the programs write
    urls: list[str]
    processes: contextlib.ExitStack

    def start(self, port, *command):
        self.processes.enter_context(running([str(word) for word in command], self.site, self.run, [port]))

    def call(self, *command):
        done = subprocess.run([str(word) for word in command], cwd=self.site, capture_output=True, text=True)
        if done.returncode:
            raise CaseError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")

    @property
    def document_root(self):
        return self.site / "public" if (self.site / "public").is_dir() else self.site


def free_port():
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin")


def substitute(pattern, replacement, text, what):
    """Refuses a case that would listen, or connect, anywhere but on the ports that it is given."""
    text, count = re.subn(pattern, replacement, text)
    if not count:
        raise CaseError(f"found no {what}")
    return text


# --- Applications ----------------------------------------------------------------------


def serve_php(copy, port, environment=()):
    copy.start(port, "env", *environment, program("php"), "-S", f"{LOOPBACK}:{port}", "-t", copy.document_root)


def serve_wordpress(copy, port):
    ignored = shutil.ignore_patterns("wp-content", "wp-config.php", ".htaccess")
    shutil.copytree(WORDPRESS, copy.site, dirs_exist_ok=True, ignore=ignored, ignore_dangling_symlinks=True)
    database = free_port()
    options = ("--no-defaults", f"--datadir={copy.run / 'data'}", "--user=root")
    copy.call("mariadb-install-db", *options)
    listening = (f"--bind-address={LOOPBACK}", f"--port={database}", f"--socket={copy.run / 'socket'}")
    copy.start(database, program("mariadbd"), *options, *listening, "--skip-grant-tables")
    slugs = re.findall(r"(?m)//[^/]+/([\w-]+)/$", "\n".join(copy.urls))
    copy.call("env", f"DATABASE_PORT={database}", "php", "install.php", *slugs)
    serve_php(copy, port, [f"DATABASE_PORT={database}"])


def serve_rails(copy, port):
    (copy.site / "Gemfile").unlink(missing_ok=True)  # Debian's gems are used as they are installed.
    copy.start(port, program("puma"), "--environment", "production", "--bind", f"tcp://{LOOPBACK}:{port}")


def serve_go(copy, port):
    sources = {path: path.read_text() for path in copy.site.rglob("*.go")}
    main = next(path for path, text in sources.items() if "func main()" in text)
    substitute('":8080"', "", "".join(sources.values()), '":8080" to listen on')
    for path, text in sources.items():
        path.write_text(text.replace('":8080"', f'"{LOOPBACK}:{port}"'))
    # Debian's libraries are laid out for GOPATH, in which mode ServeMux's patterns have to be asked for.
    module = copy.run / "src" / re.search(r"module (\S+)", (copy.site / "go.mod").read_text())[1]
    shutil.copytree(copy.site, module)
    settings = ("GO111MODULE=off", f"GOPATH={copy.run}:{GO_LIBRARIES}", "CGO_ENABLED=0", "GOTOOLCHAIN=local")
    package = module / main.parent.relative_to(copy.site)
    # Each test has a cache folder of its own, in which Go would build its standard library again.
    build_cache = Path(tempfile.gettempdir(), "embedlint-go-build")
    copy.call("env", *settings, f"GOCACHE={build_cache}", "go", "build", "-C", package, "-o", copy.run / "server")
    copy.start(port, "env", "GODEBUG=httpmuxgo121=0", copy.run / "server")


def serve_aspnet(copy, port):
    dotnet = Path(program("dotnet")).resolve()
    settings = (
        f"DOTNET_ROOT={dotnet.parent}",
        "DOTNET_CLI_TELEMETRY_OPTOUT=1",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1",
    )
    output = copy.run / "built"
    offline = ("--source", copy.run, "--disable-build-servers", "-p:UseAppHost=false")
    copy.call("env", *settings, dotnet, "publish", "--output", output, *offline)
    assembly = output / f"{next(copy.site.glob('*.csproj')).stem}.dll"
    copy.start(port, "env", *settings, dotnet, assembly, "--contentRoot", output, "--urls", f"http://{LOOPBACK}:{port}")


def serve_spring(copy, port):
    patterns = ("spring3-*.jar", "tomcat9-*.jar", "commons-logging.jar", "eclipse-jdt-core.jar")
    classes = copy.site / "src/main/webapp/WEB-INF/classes"
    path = ":".join(map(str, [classes, *(jar for pattern in patterns for jar in sorted(JARS.glob(pattern)))]))
    copy.call("javac", "--release", "8", "-cp", path, "-d", classes, *copy.site.rglob("*.java"))
    copy.start(port, program("java"), "--add-opens=java.base/java.lang=ALL-UNNAMED", "-cp", path, "Boot", port)


# --- Proxies ---------------------------------------------------------------------------


def serve_haproxy(copy, port, upstream):
    config = next(copy.site.rglob("haproxy.cfg"))
    text = substitute(r"(?m)^(\s*bind)\s.*", rf"\1 {LOOPBACK}:{port}", config.read_text(), "bind line")
    config.write_text(re.sub(r"(?m)^(\s*server\s+\S+)\s.*", rf"\1 {upstream}", text))
    copy.start(port, program("haproxy"), "-db", "-f", config)


def serve_traefik(copy, port, upstream):
    """The static configuration gives its entry points. Every file with a table `http` at the top is a dynamic one."""
    if (copy.site / "compose.yml").exists():
        serve_traefik_with_labels(copy, port, upstream)
        return
    entry_points, dynamic = {"web": {}}, copy.run / "dynamic"
    dynamic.mkdir()
    files = sorted(path for path in copy.site.rglob("*") if path.suffix in (".yml", ".yaml", ".toml"))
    for number, path in enumerate(files):
        text = re.sub(r"""(\burl\s*[:=]\s*["']?)\w+://[^\s"'}]+""", rf"\1http://{upstream}", path.read_text())
        config = tomllib.loads(text) if path.suffix == ".toml" else yaml.safe_load(text)
        entry_points = config.get("entryPoints", entry_points)
        if "http" in config:
            (dynamic / f"{number}.yml").write_text(json.dumps(config))
    for entry_point in entry_points.values():
        entry_point["address"] = f"{LOOPBACK}:{port if entry_point.get('address', ':80') == ':80' else free_port()}"
    ready = {"rule": "Host(`ready.example`)", "service": "noop@internal", "priority": 1_000_000}
    (dynamic / "ready.yml").write_text(json.dumps({"http": {"routers": {"ready": ready}}}))
    static = {
        "global": {"checkNewVersion": False, "sendAnonymousUsage": False},
        "entryPoints": entry_points,
        "providers": {"file": {"directory": str(dynamic)}},
    }
    (copy.run / "traefik.yml").write_text(json.dumps(static))
    copy.start(port, program("traefik"), "--configFile", copy.run / "traefik.yml")
    wait_for_routers(copy, port)


def serve_traefik_with_labels(copy, port, upstream):
    """The service `traefik` gives the flags, and a stub of Docker's API shows every service as a container."""
    services = yaml.safe_load((copy.site / "compose.yml").read_text())["services"]
    services["ready"] = {"labels": ["traefik.enable=true", "traefik.http.routers.ready.rule=Host(`ready.example`)"]}
    docker = copy.processes.enter_context(http.server.ThreadingHTTPServer((LOOPBACK, 0), DockerStub))
    docker.containers = {name: container(name, service, upstream) for name, service in services.items()}
    threading.Thread(target=docker.serve_forever, args=[0.05], daemon=True).start()
    copy.processes.callback(docker.shutdown)
    flags = substitute(
        r"address=:80\b", f"address={LOOPBACK}:{port}", "\n".join(services["traefik"]["command"]), "port"
    )
    flags = re.sub(r"address=:\d+", lambda _: f"address={LOOPBACK}:{free_port()}", flags).split("\n")
    flags += [f"--providers.docker.endpoint=tcp://{LOOPBACK}:{docker.server_port}", "--providers.docker.watch=false"]
    copy.start(port, program("traefik"), *flags, "--global.checkNewVersion=false", "--global.sendAnonymousUsage=false")
    wait_for_routers(copy, port)


def container(name, service, upstream):
    """Return what Docker reports of a service. It exposes only the upstream's port, so labels must name no other."""
    written = service.get("labels", {})
    pairs = written.items() if isinstance(written, dict) else (label.split("=", 1) for label in written)
    labels = {key: str(value).replace("$$", "$") for key, value in pairs}
    if any(".loadbalancer." in key.lower() for key in labels):
        raise CaseError("a label names a target")
    ports = {f"{upstream.partition(':')[2]}/tcp": None}
    return {
        "Id": name,
        "Name": f"/{name}",
        "State": {"Running": True, "Status": "running"},
        "Config": {"Labels": labels},
        "HostConfig": {"NetworkMode": "bridge"},
        "NetworkSettings": {"Ports": ports, "Networks": {"bridge": {"IPAddress": LOOPBACK}}},
    }


class DockerStub(StubHandler):
    def do_GET(self):
        containers, answer = self.server.containers, {"Version": "28.0.0", "ApiVersion": "1.48"}
        if asked := re.search(r"/containers/(?:([\w-]+)/)?json", self.path):
            answer = containers[asked[1]] if asked[1] else [{"Id": name} for name in containers]
        self.send_response(200)
        self.send_header("Api-Version", "1.48")
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


def wait_for_routers(copy, port):
    """Traefik listens before it has read its routers."""
    for _ in range(600):
        if ask("http://ready.example/", port)["status"] != 404:
            return
        time.sleep(0.05)
    raise CaseError(f"Traefik did not take its configuration:\n{(copy.run / 'server.log').read_text()}")


def serve_nginx_and_php(copy, port):
    pool = free_port()
    (copy.run / "fpm.conf").write_text(
        f"error_log={copy.run / 'server.log'}\n[www]\nlisten={LOOPBACK}:{pool}\npm=static\npm.max_children=1\n"
    )
    copy.start(pool, program("php-fpm8.2"), "--nodaemonize", "--allow-to-run-as-root", "-y", copy.run / "fpm.conf")
    text = next(copy.site.rglob("*.conf")).read_text().replace("/var/www/html", str(copy.site))
    text = substitute(r"\blisten [^;]+", f"listen {LOOPBACK}:{port}", text, "listen line")
    text = re.sub(r"\b\w+_pass [^;]+", f"fastcgi_pass {LOOPBACK}:{pool}", text)
    text = text.replace("include fastcgi_params", "include /etc/nginx/fastcgi_params")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {copy.run / kind};" for kind in kinds)
    main = f"daemon off; pid {copy.run / 'pid'}; events {{}} http {{ access_log off; {scratch}\n{text}\n}}"
    (copy.run / "nginx.conf").write_text(main)
    copy.start(port, program("nginx"), "-e", "stderr", "-c", copy.run / "nginx.conf")


def serve_apache_and_php(copy, port):
    """With mod_php and `.htaccess` files, as on shared hosting."""
    modules = ("mpm_prefork", "authz_core", "dir", "headers", "rewrite", "setenvif")
    lines = [
        *(f"LoadModule {name}_module {APACHE_MODULE_DIR}/mod_{name}.so" for name in modules),
        f"LoadModule php_module {APACHE_MODULE_DIR}/libphp8.2.so",
        f"Listen {LOOPBACK}:{port}\nServerName localhost\nUser #65534\nGroup #65534",
        f"PidFile {copy.run / 'pid'}\nErrorLog {copy.run / 'server.log'}\nDefaultRuntimeDir {copy.run}",
        f"DocumentRoot {copy.document_root}\nDirectoryIndex index.php index.html",
        f"<Directory {copy.document_root}>\nAllowOverride All\n</Directory>",
        "<FilesMatch \\.php$>\nSetHandler application/x-httpd-php\n</FilesMatch>\n",
    ]
    (copy.run / "httpd.conf").write_text("\n".join(lines))
    copy.start(port, program("apache2"), "-f", copy.run / "httpd.conf", "-DFOREGROUND")


@dataclass(frozen=True)
class Stack:
    serve: Callable
    needs: tuple[str | Path, ...]  # programs, and the folders of libraries


APPLICATIONS = {
    "php": Stack(serve_php, ("php",)),
    "laravel": Stack(serve_php, ("php", PHP_LIBRARIES / "Illuminate")),
    "symfony": Stack(serve_php, ("php", PHP_LIBRARIES / "Symfony/Bundle/TwigBundle")),
    "wordpress": Stack(serve_wordpress, ("php", "mariadbd", WORDPRESS)),
    "rails": Stack(serve_rails, ("puma", "rails")),
    "go": Stack(serve_go, ("go", *(GO_LIBRARIES / "src/github.com" / owner for owner in GO_OWNERS))),
    "aspnet": Stack(serve_aspnet, ("dotnet",)),
    "spring": Stack(serve_spring, ("javac", JARS / "spring3-web.servlet.jar", JARS / "tomcat9-catalina.jar")),
}
PROXIES = {"traefik": Stack(serve_traefik, ("traefik",)), "haproxy": Stack(serve_haproxy, ("haproxy",))}
# These run a PHP application themselves.
PHP_SERVERS = {
    "nginx": Stack(serve_nginx_and_php, ("nginx", "php-fpm8.2")),
    "apache": Stack(serve_apache_and_php, ("apache2", Path(APACHE_MODULE_DIR, "libphp8.2.so"))),
}
STACKS = APPLICATIONS | PROXIES | PHP_SERVERS


def stacks_of(name):
    """Outermost first."""
    return [part.partition("-")[0] for part in name.split("-before-")]


def missing_for(name):
    needed = (need for stack in stacks_of(name) for need in STACKS[stack].needs)
    return [str(need) for need in needed if not (need.exists() if isinstance(need, Path) else program(need))]


def start_layers(copy, stacks):
    """Returns the port of the outermost."""
    if not stacks:
        stub = copy.processes.enter_context(http.server.ThreadingHTTPServer((LOOPBACK, 0), StubHandler))
        threading.Thread(target=stub.serve_forever, args=[0.05], daemon=True).start()
        copy.processes.callback(stub.shutdown)
        return stub.server_port
    upstream = [f"{LOOPBACK}:{start_layers(copy, stacks[1:])}"] if stacks[0] in PROXIES else []
    port = free_port()
    STACKS[stacks[0]].serve(copy, port, *upstream)
    return port


def run_case(case):
    """Serve a copy of the case and return the answer to each of its requests."""
    requests = json.loads((case / "expected.json").read_text())["requests"]
    names, stacks = list(requests[0].get("headers", ["permissions-policy"])), stacks_of(case.name)
    with tempfile.TemporaryDirectory(prefix="embedlint-") as temporary, contextlib.ExitStack() as processes:
        copy = Copy(Path(temporary, "site"), Path(temporary, "run"), [each["url"] for each in requests], processes)
        for layer in filter(Path.is_dir, (BOOT / stacks[-1], case)):
            shutil.copytree(layer, copy.site, dirs_exist_ok=True, ignore=shutil.ignore_patterns("expected.json"))
        copy.run.mkdir()
        Path(temporary).chmod(0o755)  # Workers run unprivileged.
        port = start_layers(copy, stacks)
        answers = [ask(url, port, names) for url in copy.urls]
        if any(answer["status"] == 500 for answer in answers):
            raise CaseError(f"the application failed:\n{(copy.run / 'server.log').read_text()[-3000:]}")
        return answers


def process_case(case, check):
    """Record or check one case. Returns whether it passed."""
    if missing := missing_for(case.name):
        raise CaseError(f"needs {', '.join(missing)}")
    path = case / "expected.json"
    expected, answers = json.loads(path.read_text()), run_case(case)
    if not check:
        path.write_text(json.dumps({**expected, "requests": answers}, indent=2) + "\n")
        print(f"recorded {case.name}")
        return True
    different = [pair for pair in zip(expected["requests"], answers, strict=True) if pair[0] != pair[1]]
    print(f"{'DIFFERS' if different else 'ok'} {case.name}")
    for old, new in different:
        print(f"    expected {json.dumps(old)}\n    received {json.dumps(new)}")
    return not different


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases_dir", type=Path, metavar="CASES_DIR")
    parser.add_argument("--check", action="store_true", help="compare instead of writing")
    parser.add_argument("--only", default="*", metavar="GLOB", help="run only these cases")
    options = parser.parse_args()
    cases = sorted(path.parent for path in options.cases_dir.glob(f"{options.only}/expected.json"))
    if not cases:
        parser.error(f"no cases found in {options.cases_dir}")
    failed = 0
    for case in cases:
        try:
            failed += not process_case(case, options.check)
        except (CaseError, OSError) as error:
            print(f"ERROR {case.name}: {error}")
            failed += 1
    print(f"{len(cases)} cases, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
