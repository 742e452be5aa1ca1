// The only way in which this page makes content. A string among the children becomes a text node.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const byId = (id) => document.getElementById(id);

export function button(label, onclick) {
  return element("button", { type: "button", className: "quiet", onclick }, label);
}

export function copyButton(text) {
  const copy = button("Copy", async () => {
    await navigator.clipboard.writeText(text);
    copy.textContent = "Copied";
    setTimeout(() => (copy.textContent = "Copy"), 1500);
  });
  // Browsers keep the clipboard from pages that are on neither loopback nor HTTPS.
  copy.hidden = !navigator.clipboard;
  return copy;
}

export function notify(message = "") {
  const isError = message instanceof Error;
  byId("notice").textContent = isError ? message.message : message;
  byId("notice").classList.toggle("error", isError);
}
