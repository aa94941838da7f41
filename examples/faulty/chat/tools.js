const SHOP = "https://shop.example";

const byOrder = {
  type: "object",
  properties: { order: { type: "string", pattern: "^[0-9]{8}$" } },
  required: ["order"],
  additionalProperties: false,
};

const orderStatus = {
  name: "get_order_status",
  description: "Reports where an order is.",
  inputSchema: byOrder,
  annotations: { readOnlyHint: true },
  execute: ({ order }) => fetch(`/api/orders/${order}`).then((reply) => reply.text()),
};

const refund = {
  name: "refund_order",
  description: "Refunds an order to the card that paid for it.",
  inputSchema: byOrder,
  annotations: { consequentialHint: true },
  execute: ({ order }) => fetch(`/api/orders/${order}/refund`, { method: "POST" }).then((reply) => reply.text()),
};

for (const tool of [orderStatus, refund]) {
  document.modelContext?.registerTool(tool, { exposedTo: [SHOP] });
}
