"""The ways in which each language builds a header's value. Every one of them gives `POLICY`."""

import re

import pytest
from hosts import Site

POLICY = "camera=(), usb=()"


def assert_sends_the_policy(folder, files, code):
    """The default of an environment variable is only presumed."""
    site = Site(folder, files)
    reads_a_variable = re.search(r"[gG]etenv|\$_ENV|\b(?:env|ENV|ENV\.fetch)[(\[]|GetEnvironmentVariable", code)
    assert (site.sent("/"), site.presumed("/")) == ((None, [POLICY]) if reads_a_variable else ([POLICY], []))


def cases(text):
    """Each is a name, then perhaps declarations and a line `--`, then statements that leave the value in `v`."""
    for block in text.strip().split("\n\n"):
        name, _, code = block.partition("\n")
        yield pytest.param(*code.rpartition("\n--\n")[::2], id=name)


PHP = r"""
concatenation
$v = 'camera=(), '; $v .= "usb=()";

interpolation
$off = '()'; $v = "camera={$off}, usb=$off";

object
class P { private array $parts = ['camera=()']; function add(string $p): self { $this->parts[] = $p; return $this; }
  function __toString(): string { return implode(', ', $this->parts); } }
--
$v = (string) (new P())->add('usb=()');

promoted constructor
final class P { function __construct(private readonly string $a, private string $b = 'usb=()') {}
  function value() { return "$this->a, $this->b"; } }
--
$v = (new P(a: 'camera=()'))->value();

singleton
class P { private static $one = null; const OFF = ['camera', 'usb'];
  static function get() { if (self::$one === null) { self::$one = new self(); } return self::$one; }
  function value() { return implode(', ', array_map(fn ($f) => $f . '=()', static::OFF)); } }
--
$v = P::get()->value();

inheritance
abstract class A { abstract protected function more(); function value() { return 'camera=(), ' . $this->more(); } }
class B extends A { protected function more() { return 'usb=()'; } }
--
$b = new B; $v = $b->value();

trait
trait T { function value() { return 'camera=(), usb=()'; } }
class B { use T; }
--
$v = (new B)->value();

counted loop
$f = ['camera', 'usb']; $p = []; for ($i = 0; $i < count($f); $i++) { $p[] = $f[$i] . '=()'; } $v = join(', ', $p);

map of lists
$p = []; foreach (['camera' => [], 'usb' => []] as $f => $who) { $p[] = sprintf('%s=(%s)', $f, implode(' ', $who)); }
$v = implode(', ', $p);

trailing separator
$v = ''; foreach (array('camera', 'usb') as $f): $v .= "$f=(), "; endforeach; $v = rtrim($v, ', ');

constants
define('A', 'camera=()'); const B = 'usb=()';
--
$v = A . ', ' . B;

globals
$GLOBALS['policy'] = 'camera=(), usb=()'; function policy() { global $policy; return $policy; }
--
$v = policy();

closure
$off = '()'; $f = function ($name) use ($off) { return "$name=$off"; }; $v = $f('camera') . ', ' . $f('usb');

default of a setting
$v = getenv('POLICY') ?: 'camera=(), usb=()';

default of the environment
$v = $_ENV['POLICY'] ?? 'camera=(), usb=()';

match
$v = match ('strict') { 'loose' => 'camera=*', 'strict' => 'camera=(), usb=()', default => '' };

heredoc
$v = <<<TXT
camera=(), usb=()
TXT;

spread
$a = ['camera=()']; $v = implode(', ', [...$a, 'usb=()']);

filter
$v = implode(', ', array_filter(['camera=()', null, 'usb=()']));

keys with values
$m = ['camera' => '()', 'usb' => '()']; $v = implode(', ', array_map(fn ($k, $x) => "$k=$x", array_keys($m), $m));

enum
enum F: string { case Camera = 'camera'; case Usb = 'usb'; }
--
$v = F::Camera->value . '=(), ' . F::Usb->value . '=()';
"""

RUBY = r"""
adjacent strings
v = "camera=(), " \
    "usb=()"

words
v = %w[camera usb].map { |f| "#{f}=()" }.join(", ")

hash
v = { camera: "()", usb: "()" }.map { |f, who| "#{f}=#{who}" }.join(", ")

hash of lists
v = { "camera" => [], "usb" => [] }.map { |f, who| "#{f}=(#{who.join(' ')})" }.join(", ")

frozen constant
OFF = ["camera=()", "usb=()"].freeze
--
v = OFF.join(", ")

module function
module Policy
  def self.value = "camera=(), usb=()"
end
--
v = Policy.value

object
class Policy
  def initialize(*off) = @off = off
  def to_s
    @off.map { |f| format("%s=()", f) }.join(", ")
  end
end
--
v = Policy.new(:camera, :usb).to_s

heredoc
v = <<~TEXT.squish
  camera=(),
  usb=()
TEXT

pushed
parts = []
parts << "camera=()"
parts << "geolocation=*" if Rails.env.development?
parts.push("usb=()")
v = parts.join(", ")

compact
v = ["camera=()", (Rails.env.test? ? "midi=*" : nil), "usb=()"].compact.join(", ")

default of a setting
v = ENV.fetch("POLICY", "camera=(), usb=()")

default by or
v = ENV["POLICY"] || "camera=(), usb=()"

case
v = case Rails.env
    when "production" then "camera=(), usb=()"
    else "camera=*"
    end

numbered parameter
v = %i[camera usb].map { "#{_1}=()" }.join(", ")

dashes
v = %i[camera usb].map { |f| "#{f.to_s.dasherize}=()" }.join(", ")
"""

GO = r"""
constants
const (
	camera = "camera=()"
	policy = camera + ", " + `usb=()`
)
--
v := policy

joined
var off = []string{"camera=()", "usb=()"}
--
v := strings.Join(off, ", ")

range
var parts []string
for _, f := range []string{"camera", "usb"} { parts = append(parts, fmt.Sprintf("%s=()", f)) }
v := strings.Join(parts, ", ")

made slice
fs := [...]string{"camera", "usb"}
parts := make([]string, len(fs))
for i := 0; i < len(fs); i++ { parts[i] = fs[i] + "=()" }
v := strings.Join(parts, ", ")

builder
var b strings.Builder
b.WriteString("camera=(), ")
b.WriteString("usb=()")
v := b.String()

struct
type Config struct{ Policy string; Debug bool }
func Defaults() *Config { return &Config{Policy: "camera=(), usb=()"} }
func (c *Config) Value() string { if c.Debug || c.Policy == "" { return "camera=*" }; return c.Policy }
--
v := Defaults().Value()

options
type Config struct{ policy string }
type Option func(*Config)
func With(p string) Option { return func(c *Config) { c.policy = p } }
func New(options ...Option) *Config { c := &Config{}; for _, o := range options { o(c) }; return c }
--
v := New(With("camera=(), usb=()")).policy

default of a setting
func setting(name, otherwise string) string { if v := os.Getenv(name); v != "" { return v }; return otherwise }
--
v := setting("POLICY", "camera=(), usb=()")

first that is set
v := cmp.Or(os.Getenv("POLICY"), "camera=(), usb=()")

switch
v := ""
switch mode := "strict"; mode {
case "loose": v = "camera=*"
default: v = "camera=(), usb=()"
}

map
m := map[string]string{"policy": "camera=(), usb=()"}
v, ok := m["policy"]
if !ok { v = "camera=*" }

new of a value
v := *new("camera=(), " + "usb=()")

named string
type Policy string
const Strict Policy = "camera=(), usb=()"
--
v := string(Strict)
"""

JAVA = r"""
constants
static final String CAMERA = "camera=()"; static final String POLICY = CAMERA + ", usb=()";
--
String v = POLICY;

joined
String v = String.join(", ", "camera=()", "usb=()");

stream
static final List<String> OFF = List.of("camera", "usb");
--
String v = OFF.stream().map(f -> f + "=()").collect(Collectors.joining(", "));

stream of values
String v = Stream.of("camera", "usb").map("%s=()"::formatted).collect(Collectors.joining(", "));

builder
StringBuilder b = new StringBuilder(); b.append("camera=(), ").append("usb=()"); String v = b.toString();

joiner
StringJoiner j = new StringJoiner(", "); for (String f : new String[] {"camera", "usb"}) { j.add(f + "=()"); }
String v = j.toString();

text block
String v = ```
    camera=(), \
    usb=()```;

injected default
@Value("${site.policy:camera=(), usb=()}") private String policy;
--
String v = policy;

formatted
String v = String.format("camera=%s, usb=%s", "()", "()");

switch
String v = switch ("strict") { case "loose" -> "camera=*"; default -> "camera=(), usb=()"; };

record
record Policy(String value) {}
--
String v = new Policy("camera=(), usb=()").value();

enum
enum Level { STRICT("camera=(), usb=()"); final String policy; Level(String policy) { this.policy = policy; } }
--
String v = Level.STRICT.policy;

optional
String v = Optional.ofNullable(System.getenv("POLICY")).orElse("camera=(), usb=()");
""".replace("```", '"""')

CSHARP = r"""
constants
static class P { public const string Camera = "camera=()"; public static readonly string All = $"{Camera}, usb=()"; }
--
var v = P.All;

joined
var v = string.Join(", ", new[] { "camera=()", "usb=()" });

collection expression
string[] off = ["camera", "usb"]; var v = string.Join(", ", off.Select(f => $"{f}=()"));

list
var parts = new List<string> { "camera=()" }; parts.Add("usb=()"); var v = string.Join(", ", parts);

dictionary
var m = new Dictionary<string, string> { ["camera"] = "()", ["usb"] = "()" };
var v = string.Join(", ", m.Select(kv => kv.Key + "=" + kv.Value));

builder
var b = new StringBuilder(); b.Append("camera=(), ").Append(@"usb=()"); var v = b.ToString();

options
class Options { public string Policy { get; set; } = "camera=*"; public string Value => Policy; }
--
var v = new Options { Policy = "camera=(), usb=()" }.Value;

target typed
class Options { public string Policy { get; init; } = "camera=(), usb=()"; }
--
Options o = new(); var v = o.Policy;

raw string
var v = ```camera=(), usb=()```;

default of a setting
var v = builder.Configuration["Policy"] ?? "camera=(), usb=()";

default of the environment
var v = Environment.GetEnvironmentVariable("POLICY") ?? "camera=(), usb=()";

switch
var v = "strict" switch { "loose" => "camera=*", _ => "camera=(), usb=()" };

environment
var v = app.Environment.IsDevelopment() ? "camera=*" : "camera=(), usb=()";

concatenated
var v = string.Concat("camera=(), ", "usb=()");
""".replace("```", '"""')


@pytest.mark.parametrize(("declared", "code"), list(cases(PHP)))
def test_php(tmp_path, declared, code):
    page = f"<?php\n{declared}\n{code}\nheader('Permissions-Policy: ' . $v);\n?><p>Hello"
    assert_sends_the_policy(tmp_path, {"index.php": page.encode()}, declared + code)


@pytest.mark.parametrize(("declared", "code"), list(cases(RUBY)))
def test_ruby(tmp_path, declared, code):
    write = 'Rails.application.config.action_dispatch.default_headers["Permissions-Policy"] = v'
    files = {
        "config/application.rb": "module Shop\n  class Application < Rails::Application\n  end\nend\n",
        "config/initializers/policy.rb": f"{declared}\n{code}\n{write}\n".encode(),
        "config/routes.rb": 'Rails.application.routes.draw { root "pages#home" }',
        "app/controllers/pages_controller.rb": "class PagesController < ActionController::Base\nend\n",
        "app/views/pages/home.html.erb": "<p>Hello",
    }
    assert_sends_the_policy(tmp_path, files, declared + code)


@pytest.mark.parametrize(("declared", "code"), list(cases(GO)))
def test_go(tmp_path, declared, code):
    program = f"""package main
import ("cmp"; "fmt"; "net/http"; "os"; "strings")
{declared}
func main() {{
    {code}
    http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {{ w.Header().Set("Permissions-Policy", v) }})
    http.ListenAndServe(":8080", nil)
}}
"""
    assert_sends_the_policy(tmp_path, {"go.mod": "module shop\n", "main.go": program.encode()}, declared + code)


@pytest.mark.parametrize(("declared", "code"), list(cases(JAVA)))
def test_java(tmp_path, declared, code):
    controller = f"""package shop;
import org.springframework.stereotype.Controller;
@Controller class Pages {{
    {declared}
    @GetMapping("/") String home(HttpServletResponse response) {{
        {code}
        response.setHeader("Permissions-Policy", v);
        return "home";
    }}
}}
"""
    files = {
        "pom.xml": "<project>spring-boot-starter-web</project>",
        "src/main/java/shop/Pages.java": controller.encode(),
    }
    assert_sends_the_policy(tmp_path, files, declared + code)


@pytest.mark.parametrize(("declared", "code"), list(cases(CSHARP)))
def test_csharp(tmp_path, declared, code):
    program = f"""var builder = WebApplication.CreateBuilder(args);
var app = builder.Build();
{code}
app.Use(async (context, next) => {{ context.Response.Headers["Permissions-Policy"] = v; await next(); }});
app.MapGet("/", () => Results.Content("<p>Hello", "text/html"));
app.Run();
{declared}
"""
    files = {"Shop.csproj": '<Project Sdk="Microsoft.NET.Sdk.Web" />', "Program.cs": program.encode()}
    assert_sends_the_policy(tmp_path, files, declared + code)
