// Lists what the support chat offers, for the shop's own assistant.
const CHAT = "https://chat.example";

document.querySelector("iframe").addEventListener("load", async () => {
  const tools = await document.modelContext?.getTools({ fromOrigins: [CHAT] });
  document.dispatchEvent(new CustomEvent("chat-tools", { detail: tools ?? [] }));
});
