// `embedlint record` has Node.js load this first. It makes each browser context that Playwright opens write a HAR
// file, and the notes of observer.js, into a private folder.
const { randomUUID } = require("node:crypto");
const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");

const folder = process.env.EMBEDLINT_RECORD_FOLDER;
const hooked = new WeakSet();

function wrap(owner, method, replacement) {
  const original = owner[method];
  owner[method] = function (...args) {
    return replacement.call(this, original.bind(this), ...args);
  };
}

async function openContext(open, options = {}) {
  const stem = path.join(folder, `${Date.now()}-${randomUUID()}`);
  // A context can write only one HAR file. One that a test asks for is read in its place.
  const ownHar = options.recordHar?.path;
  const context = await open(ownHar ? options : { ...options, recordHar: { path: `${stem}.har`, content: "attach" } });
  if (ownHar) fs.writeFileSync(`${stem}.path`, path.resolve(ownHar));
  await context.exposeBinding("embedlintSend", (_, line) => fs.appendFileSync(`${stem}.jsonl`, `${line}\n`));
  await context.addInitScript({ path: path.join(folder, "observer.js") });
  wrap(context, "close", async (close, ...args) => {
    await flush(context);
    return close(...args);
  });
  return context;
}

// Collects what the pages have yet to send. A page that is stuck must not hold up the tests.
function flush(context) {
  const frames = context.pages().flatMap((page) => page.frames());
  const reports = Promise.allSettled(frames.map((frame) => frame.evaluate("void self.embedlintReport?.()")));
  return Promise.race([reports, new Promise((resolve) => setTimeout(resolve, 1000).unref())]);
}

async function openBrowser(open, ...args) {
  const browser = await open(...args);
  wrap(browser, "newContext", openContext);
  // A context writes its HAR file only when it is closed.
  wrap(browser, "close", async (close, ...closeArgs) => {
    await Promise.allSettled(browser.contexts().map((context) => context.close()));
    return close(...closeArgs);
  });
  return browser;
}

function hook(browserType) {
  const prototype = browserType && Object.getPrototypeOf(browserType);
  if (!prototype || hooked.has(prototype)) return;
  hooked.add(prototype);
  for (const method of ["launch", "connect"]) wrap(prototype, method, openBrowser);
  wrap(prototype, "launchPersistentContext", (launch, profile, options) =>
    openContext((withHar) => launch(profile, withHar), options),
  );
}

if (folder) {
  wrap(Module, "_load", (load, request, ...rest) => {
    const loaded = load(request, ...rest);
    if (request === "playwright-core") hook(loaded.chromium);
    return loaded;
  });
}
