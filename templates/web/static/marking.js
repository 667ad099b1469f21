// The marking screen works without this. It adds the running score and the keyboard shortcuts.
(() => {
  const form = document.querySelector("#marking");
  const itemBoxes = [...form.querySelectorAll("[data-points]")];
  const { adjustment, has_no_item: noItemBox } = form.elements;
  const draftKey = `marking ${location.pathname}`;
  // The revision is part of a draft, so that a colleague's mark made meanwhile is still a conflict.
  const draftFields = [...form.elements].filter(
    field => field.name === "revision" || (field.name && field.type !== "hidden"));

  function showScore() {
    const itemPoints = itemBoxes.reduce((sum, box) => sum + box.checked * box.dataset.points, 0);
    const score = itemPoints + (+adjustment.value.replace(",", ".").replace("−", "-") || 0);
    form.querySelector("output").value = +Math.min(Math.max(score, 0), form.dataset.maxScore).toFixed(2);
  }

  function handleInput({ target }) {
    if (target === noItemBox && noItemBox.checked) for (const box of itemBoxes) box.checked = false;
    else if (itemBoxes.includes(target)) noItemBox.checked = false;
    showScore();
  }

  // Single keys act only while the focus is in the form, and outside its text boxes.
  function handleKey(event) {
    const isTyping = event.target.matches("textarea, input:not([type=checkbox])");
    const hasModifier = event.ctrlKey || event.metaKey;
    if (event.key === "Escape") return form.focus({ preventScroll: true });
    if (event.key === "Enter" && (hasModifier || !event.target.matches("textarea, a, button, summary"))) {
      event.preventDefault();
      if (adjustment && !event.repeat) form.requestSubmit();
    } else if (!isTyping && !hasModifier && !event.altKey) {
      const control = [...form.querySelectorAll("[data-key]")].find(item => item.dataset.key === event.key);
      if (!control) return;
      event.preventDefault();
      if (control.matches("textarea, [inputmode]")) control.focus(); else control.click();
    }
  }

  // A draft keeps what was typed while this tab shows the rubric page.
  function saveDraft() {
    const values = new FormData(form);
    const draft = Object.fromEntries(draftFields.map(({ name }) => [name, values.getAll(name)]));
    try { sessionStorage.setItem(draftKey, JSON.stringify(draft)); } catch { /* storage is disabled */ }
  }

  // Return the stored draft, or null, and delete it.
  function takeDraft() {
    try {
      const draft = JSON.parse(sessionStorage.getItem(draftKey));
      sessionStorage.removeItem(draftKey);
      return draft;
    } catch {
      return null;
    }
  }

  function restoreDraft() {
    const draft = takeDraft();
    if (!draft) return;
    for (const field of draftFields) {
      const values = draft[field.name] ?? [];
      if (field.type === "checkbox") field.checked = values.includes(field.value);
      else field.value = values.join("");
    }
  }

  form.addEventListener("keydown", handleKey);
  form.focus({ preventScroll: true });
  if (!adjustment) return; // the answer is read-only
  form.addEventListener("input", handleInput);
  form.addEventListener("submit", takeDraft);
  document.querySelector("#rubric-link").addEventListener("click", saveDraft);
  restoreDraft();
  showScore();
})();
