// Records which paths each platform's own library matches with a pattern, as platforms.json.
// Copy it to a folder that has these packages installed, and run: node record_platforms.mjs > platforms.json
import { getForRegExp } from "./node_modules/@netlify/headers-parser/lib/for_regexp.js";
import vercel from "@vercel/routing-utils";
import slasher from "glob-slasher";
import superstatic from "superstatic/lib/utils/patterns.js";

const paths = `/ /login /login/ /Login /login.html /login/reset /admin /admin/ /admin/users /admin/users/7 /administrators
  /api/x /docs/a.html /a/b/c.js /teams/7/billing /teams/7/8/billing /en/login /checkout /app.js`.split(/\s+/);
const platforms = {
  netlify: [
    (pattern, path) => getForRegExp(pattern).test(path),
    "/* / /login /login/ /LOGIN /login* /admin/* /admin/:page /teams/:id/billing /teams/*/billing /*.html /*/login",
  ],
  vercel: [
    (source, path) => new RegExp(vercel.getTransformedRoutes({ headers: [{ source, headers: [] }] }).routes[0].src).test(path),
    `/(.*) / /login /login/ /login(.*) /:path* /:path+ /admin/:path* /admin/:path+ /admin/(.*) /admin/:page? /((?!api/).*)
    /(login|checkout) /:locale(en|de)/login /:locale?/login /(.*).html /(.*)\\.(js|css) /teams/:id(\\d+)/billing /login{/}?
    /:path((?!admin|login).*) /(admin|login)/:rest*`,
  ],
  firebase: [
    (source, path) => superstatic.configMatcher(path, { source: slasher(source) }),
    `** /** * / /login login /login/ /login* /login{,/**} /admin/* /admin/** **/*.@(js|css) **/*.html /@(login|checkout)
    /{login,checkout} /teams/*/billing /teams/**/billing !/admin/** /!(login) **/login /log?n /admin** **/*`,
  ],
};
const lines = Object.entries(platforms).flatMap(([platform, [matches, patterns]]) =>
  patterns.split(/\s+/).map((pattern) => ({ platform, pattern, matches: paths.filter((path) => matches(pattern, path)) })),
);
console.log(`{"paths": ${JSON.stringify(paths)}, "patterns": [\n${lines.map((line) => JSON.stringify(line)).join(",\n")}\n]}`);
