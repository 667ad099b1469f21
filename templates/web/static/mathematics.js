// Shows how each typed mathematical answer is read. The server parses and typesets it.
document.querySelectorAll("[data-notation]").forEach(fieldset => {
  const DEBOUNCE_MILLISECONDS = 300, RETRY_MILLISECONDS = 5000;
  const target = fieldset.querySelector(".reading");
  const boxes = [...fieldset.querySelectorAll("input, textarea")];
  const encodeTexts = getText => String(new URLSearchParams(boxes.map(box => ["text", getText(box)])));
  const encodeValues = () => encodeTexts(box => box.value);
  let shownTexts = encodeTexts(box => box.defaultValue), timer;

  function scheduleUpdate(delay) {
    clearTimeout(timer);
    target.classList.toggle("is-stale", encodeValues() !== shownTexts);
    timer = setTimeout(updatePreview, delay);
  }

  async function updatePreview() {
    const texts = encodeValues();
    if (texts === shownTexts) return;
    const body = new URLSearchParams(texts);
    body.set("notation", fieldset.dataset.notation);
    body.set("csrf_token", fieldset.form.elements.csrf_token.value);
    const response = await fetch("/preview/mathematics", { method: "POST", body }).catch(() => null);
    const html = response?.ok ? await response.text().catch(() => null) : null;
    if (texts !== encodeValues()) return;
    if (html === null) {
      target.textContent = "The preview is not available just now.";
      shownTexts = null;
      if (!response || response.status === 429 || response.status >= 500) scheduleUpdate(RETRY_MILLISECONDS);
      return;
    }
    shownTexts = texts;
    target.innerHTML = html; // the server escapes the student's text
    target.classList.remove("is-stale");
    if (fieldset.contains(document.activeElement)) target.scrollIntoView({ block: "nearest" });
    if (!target.querySelector(".unreadable")) boxes.forEach(box => box.removeAttribute("aria-invalid"));
  }

  // Other scripts restore a box with no input event: on load, and on a click.
  for (const eventName of ["input", "click"]) {
    fieldset.form.addEventListener(eventName, () => scheduleUpdate(DEBOUNCE_MILLISECONDS));
  }
  addEventListener("pageshow", () => scheduleUpdate(0));
});
