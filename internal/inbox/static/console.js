// @ts-check
// The console works without this. It adds the buttons that copy.
for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", async () => {
    const code = /** @type {HTMLElement} */ (button.previousElementSibling);
    getSelection()?.selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(code.innerText);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected"; // Over plain HTTP, a page has no clipboard.
    }
  });
}
