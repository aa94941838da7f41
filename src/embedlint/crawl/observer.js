// Runs in every document before the page's own code, and notes what that code does and which script did it.
(() => {
  const address = location.href;
  const { stringify } = JSON;
  const makers = new WeakMap();
  const elements = new Set();
  const tools = new Map();
  const queries = new Map();

  const caller = () => {
    const place = /(https?:\/\/\S+?):(\d+):\d+\)?$/m.exec(new Error().stack ?? "");
    return place ? { script: place[1], line: Number(place[2]) } : undefined;
  };

  const watch = (owner, method, note) => {
    const original = owner[method];
    owner[method] = function (...args) {
      const result = original.apply(this, args);
      try {
        note(args, result);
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

  const call = (method, args) => ({
    is_markup: false,
    text: `document.modelContext.${method}(${args.filter((arg) => arg !== undefined).map(written).join(", ")});`,
    ...caller(),
  });

  // Returns a function that tells which parts of the API are no longer the browser's, and which script did that.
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

  // A Chromium without the API gets a stand-in, so that the page still tries.
  if (!document.modelContext && isSecureContext) {
    document.modelContext = Object.create({ async registerTool() {}, getTools: async () => [] });
  }
  if (document.modelContext) {
    const api = Object.getPrototypeOf(document.modelContext);
    watch(api, "registerTool", (args) => tools.set(args[0]?.name, call("registerTool", args)));
    watch(api, "getTools", (args) => queries.set(written(args[0]), call("getTools", args)));
  }
  const replacements = document.modelContext ? watchReplacements(document.modelContext) : () => [];
  watch(Document.prototype, "createElement", ([tag], element) => {
    if (/^(iframe|script|form|input)$/i.test(tag)) makers.set(element, caller());
  });
  // Loaders often remove their script element once it has run.
  new MutationObserver((changes) => {
    for (const { addedNodes } of changes) {
      for (const node of addedNodes) if (node.localName === "script" && node.src) elements.add(node);
    }
  }).observe(document, { childList: true, subtree: true });
  // WebRTC would bypass the guard on addresses.
  delete self.RTCPeerConnection;
  delete self.webkitRTCPeerConnection;

  const everywhere = (root, selector) =>
    [...root.querySelectorAll("*")].flatMap((element) => [
      ...(element.matches(selector) ? [element] : []),
      ...(element.shadowRoot ? everywhere(element.shadowRoot, selector) : []),
    ]);

  const report = () => {
    const selector = "iframe, script[src], form[toolname], input[type=password], input[autocomplete^=cc-]";
    for (const element of everywhere(document, selector)) elements.add(element);
    const inserted = [...elements].map((element) => {
      // The browser hides a nonce from the markup.
      const text = element.nonce ? element.outerHTML.replace(/ nonce=""|(?=>)/, ` nonce="${element.nonce}"`) : element.outerHTML;
      return { is_markup: true, text, ...makers.get(element) };
    });
    const sources = new Set([...elements].map((element) => element.src));
    const imported = performance
      .getEntriesByType("resource")
      .filter(({ name, initiatorType, contentType }) => initiatorType === "script" && !sources.has(name) && /script/.test(contentType))
      .map(({ name }) => ({ is_markup: false, text: `import(${stringify(name)});` }));
    const seen = [...tools.values(), ...queries.values(), ...replacements(), ...inserted, ...imported];
    return {
      address,
      now: location.href,
      shown: document.body?.innerHTML ?? "",
      seen: seen.map((each) => ({ script: address, line: 1, ...each })),
      links: everywhere(document, "base, a[href]").map((link) => link.outerHTML).join(""),
    };
  };
  Object.defineProperty(self, "embedlintReport", { value: report });
})();
