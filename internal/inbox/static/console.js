// @ts-check
// The console works without this. It adds the buttons that copy.
for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", async () => {
    const code = /** @type {HTMLElement} */ (button.previousElementSibling);
    getSelection()?.selectAllChildren(code);
    // Over plain HTTP there is no clipboard, and the text stays selected.
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(code.innerText);
    button.textContent = "Copied";
  });
}
