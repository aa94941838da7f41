// Runs in every document before the page's own code, and notes what that code does and which script did it.
// A crawl asks for the notes with `embedlintReport`. The recorder is sent each one through `embedlintSend`.
(() => {
  if (self.embedlintReport) return;
  const { stringify } = JSON;
  const isBlank = !/^https?:/.test(location.href); // a srcdoc or blank frame, whose policies are its embedder's
  const address = isBlank ? document.baseURI : location.href;
  const makers = new WeakMap();
  const notes = new Map();

  const routeOf = ({ pathname, search, hash }) => pathname + search + (/^#!?\/./.test(hash) ? hash : "");
  const ownRoute = routeOf(new URL(address.split("#")[0], "http://blank.invalid"));
  const route = () => (isBlank || routeOf(location) === ownRoute ? "" : routeOf(location));

  const note = (kind, fields) => {
    const record = { kind, document: address, script: address, line: 1, route: route(), ...fields };
    const key = stringify(record);
    if (notes.has(key) || (isBlank && kind !== "violation")) return;
    notes.set(key, record);
    self.embedlintSend?.(key).catch(() => {});
  };

  const caller = () => {
    const place = /(https?:\/\/\S+?):(\d+):\d+\)?$/m.exec(new Error().stack ?? "");
    return place ? { script: place[1], line: Number(place[2]) } : undefined;
  };

  const watch = (owner, method, after) => {
    const original = owner[method];
    owner[method] = function (...args) {
      const result = original.apply(this, args);
      try {
        after(args, result);
      } catch {
        // A value that cannot be written out must not break the page.
      }
      return result;
    };
  };

  const written = (value) => {
    if (value === null || typeof value !== "object" || Array.isArray(value)) return stringify(value) ?? "undefined";
    const fields = [];
    for (const key of new Set([...Object.keys(value), "name", "description", "inputSchema", "annotations", "execute"])) {
      const field = typeof value[key] === "function" ? "() => unseen()" : stringify(value[key]);
      if (field && key !== "signal") fields.push(`${stringify(key)}: ${field}`);
    }
    return `{${fields.join(", ")}}`;
  };

  const noteCall = (method, args) => {
    const text = `document.modelContext.${method}(${args.filter((arg) => arg !== undefined).map(written).join(", ")});`;
    note("observation", { is_markup: false, text, ...caller() });
  };

  // Returns a function that lists which parts of the API are no longer the browser's, and which script did that.
  const watchReplacements = (context) => {
    const api = Object.getPrototypeOf(context);
    const parts = { modelContext: context };
    const authors = new Map();
    const getters = new Set();
    for (const name of ["registerTool", "getTools", "executeTool"].filter((name) => name in api)) {
      const get = () => parts[name];
      parts[name] = api[name];
      getters.add(get);
      const set = function (value) {
        Object.defineProperty(this, name, { value, writable: true, enumerable: true, configurable: true });
      };
      Object.defineProperty(api, name, { get, set });
    }
    const defined = (owner, name) => {
      const owners = name === "modelContext" ? [document, Document.prototype] : [context, api];
      if (Object.hasOwn(parts, name) && owners.includes(owner)) authors.set(name, caller());
    };
    watch(Object, "defineProperties", ([owner, all]) => Object.keys(all).forEach((name) => defined(owner, name)));
    for (const holder of [Object, Reflect]) {
      watch(holder, "defineProperty", ([owner, name]) => defined(owner, name));
      // Code that wraps a method through its descriptor must find a plain one.
      watch(holder, "getOwnPropertyDescriptor", (_, found) => {
        if (!getters.has(found?.get)) return;
        Object.assign(found, { value: found.get(), writable: true });
        delete found.get;
        delete found.set;
      });
    }
    return () =>
      Object.keys(parts)
        .filter((name) => (name === "modelContext" ? document : context)[name] !== parts[name])
        .map((name) => {
          const target = name === "modelContext" ? `document.${name}` : `document.modelContext.${name}`;
          return { is_markup: false, text: `${target} = …`, replaced: name, ...authors.get(name) };
        });
  };

  // A browser without the API gets a stand-in, so that the page still tries.
  if (!document.modelContext && isSecureContext) {
    const standIn = Object.assign(Object.create(EventTarget.prototype), { async registerTool() {}, getTools: async () => [] });
    document.modelContext = Object.setPrototypeOf(new EventTarget(), standIn);
  }
  if (document.modelContext) {
    const api = Object.getPrototypeOf(document.modelContext);
    for (const method of ["registerTool", "getTools"]) watch(api, method, (args) => noteCall(method, args));
  }
  const replacements = document.modelContext ? watchReplacements(document.modelContext) : () => [];

  // Elements are noted as they come, since loaders and routers remove them again.
  const SELECTOR = "iframe, script[src], form[toolname], input[type=password], input[autocomplete^=cc-]";
  const sources = new Set();
  const noteElement = (element) => {
    // The browser hides a nonce from the markup.
    const { outerHTML, nonce } = element;
    const text = nonce ? outerHTML.replace(/ nonce=""|(?=>)/, ` nonce="${nonce}"`) : outerHTML;
    sources.add(element.src);
    note("observation", { is_markup: true, text, ...makers.get(element) });
  };
  const noteChanges = (changes) => {
    for (const { type, target, addedNodes } of changes) {
      for (const node of type === "attributes" ? [target] : addedNodes) {
        if (node.nodeType !== Node.ELEMENT_NODE) continue;
        // The parser adds a form before its fields, and the served markup already holds it whole.
        const isUnfinished = (element) => element.localName === "form" && document.readyState === "loading" && !makers.has(element);
        [node, ...node.querySelectorAll(SELECTOR)].filter((each) => each.matches(SELECTOR) && !isUnfinished(each)).forEach(noteElement);
      }
    }
  };
  const changes = new MutationObserver(noteChanges);
  const roots = [document];
  const WATCHED = { childList: true, subtree: true, attributeFilter: ["src", "allow", "toolname", "type"] };
  changes.observe(document, WATCHED);
  watch(Element.prototype, "attachShadow", (_, root) => {
    roots.push(root);
    changes.observe(root, WATCHED);
  });
  watch(Document.prototype, "createElement", ([tag], element) => {
    if (/^(iframe|script|form|input)$/i.test(tag)) makers.set(element, caller());
  });

  const noteImports = (entries) => {
    for (const { name, initiatorType, contentType } of entries) {
      if (initiatorType === "script" && !sources.has(name) && /script/.test(contentType)) {
        note("observation", { is_markup: false, text: `import(${stringify(name)});` });
      }
    }
  };
  const loads = new PerformanceObserver((list) => noteImports(list.getEntries()));
  loads.observe({ type: "resource", buffered: true });

  const POLICIES = {
    "csp-violation": "content-security-policy",
    "permissions-policy-violation": "permissions-policy",
    "integrity-violation": "integrity-policy",
    coep: "cross-origin-embedder-policy",
  };
  const noteViolations = (reports) => {
    for (const report of reports) {
      const body = report.body?.toJSON?.() ?? report.body ?? {};
      if (!POLICIES[report.type] || body.reportOnly || (body.disposition ?? "enforce") !== "enforce") continue;
      const hasPlace = /^https?:/.test(body.sourceFile);
      // A report names a document without its query.
      const isInline = body.sourceFile?.split("?")[0] === address.split(/[?#]/)[0];
      note("violation", {
        policy: POLICIES[report.type],
        subject: body.effectiveDirective ?? body.featureId ?? body.destination ?? "",
        blocked: (body.blockedURL ?? "").split(/[?#]/)[0],
        script: hasPlace && !isInline ? body.sourceFile : address,
        line: (hasPlace && body.lineNumber) || 1,
        column: (hasPlace && body.columnNumber) || 1,
      });
    }
  };
  const violations = self.ReportingObserver && new ReportingObserver(noteViolations, { buffered: true });
  violations?.observe();

  const flush = () => {
    noteChanges(changes.takeRecords());
    noteImports(loads.takeRecords());
    noteViolations(violations?.takeRecords() ?? []);
    for (const replacement of replacements()) note("observation", { ...replacement, route: "" });
  };
  const noteRoute = () => note("route", {});
  for (const method of ["pushState", "replaceState"]) watch(History.prototype, method, noteRoute);
  for (const event of ["popstate", "hashchange"]) addEventListener(event, noteRoute);
  for (const event of ["load", "pagehide"]) addEventListener(event, flush);
  noteRoute();

  const report = () => {
    flush();
    const links = roots.flatMap((root) => [...root.querySelectorAll("base, a[href], form")]);
    return {
      address,
      now: location.href,
      shown: document.body?.innerHTML ?? "",
      notes: [...notes.values()],
      links: links.map((link) => link.outerHTML).join(""),
    };
  };
  Object.defineProperty(self, "embedlintReport", { value: report });
})();
