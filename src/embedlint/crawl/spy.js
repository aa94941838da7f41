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

  // A Chromium without the API gets a stand-in, so that the page still tries.
  if (!document.modelContext && isSecureContext) {
    document.modelContext = Object.create({ async registerTool() {}, getTools: async () => [] });
  }
  if (document.modelContext) {
    const api = Object.getPrototypeOf(document.modelContext);
    watch(api, "registerTool", (args) => tools.set(args[0]?.name, call("registerTool", args)));
    watch(api, "getTools", (args) => queries.set(written(args[0]), call("getTools", args)));
  }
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
    const seen = [...tools.values(), ...queries.values(), ...inserted, ...imported];
    return {
      address,
      seen: seen.map((each) => ({ script: address, line: 1, ...each })),
      links: everywhere(document, "base, a[href]").map((link) => link.outerHTML).join(""),
    };
  };
  Object.defineProperty(self, "embedlintReport", { value: report });
})();
