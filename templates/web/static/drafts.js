// An assignment's page works without this script. It adds autosave, previews and keys for choices.
(() => {
  const form = document.querySelector("#answers");
  const addListeners = (selector, eventName, handler) => document.querySelectorAll(selector)
    .forEach(element => element.addEventListener(eventName, event => handler(element, event)));
  const createBody = values => new URLSearchParams({ csrf_token: form.elements.csrf_token.value, ...values });

  function enableEditingKeys() {
    addListeners("#answers input", "keydown", (input, event) => {
      if (event.key === "Enter") event.preventDefault(); // it would submit the form
      if (input.type === "radio" && ["Delete", "Backspace"].includes(event.key)) {
        input.checked = false;
        input.dispatchEvent(new Event("input", { bubbles: true }));
      }
    });
  }

  function enablePreview(textarea) {
    const target = document.querySelector(textarea.dataset.preview);
    const updatePreview = async () => {
      const text = textarea.value;
      const response = text.trim() && await fetch("/preview", { method: "POST", body: createBody({ text }) }).catch(() => null);
      const html = response?.ok ? await response.text() : "";
      if (text !== textarea.value) return;
      target.innerHTML = html; // the server escapes the student's HTML
      target.parentElement.hidden = !html;
    };
    let timer = setTimeout(updatePreview);
    textarea.addEventListener("input", () => { clearTimeout(timer); timer = setTimeout(updatePreview, 900); });
  }

  function enableAutosave() {
    const storageKey = `${form.dataset.autosave} ${form.dataset.user}`;
    const maxLength = Number(form.dataset.maxLength);
    const status = document.querySelector("#draft-status");
    const editorInput = form.elements.editor_id;
    // By field name: {values, tag} of each edit that the server has not confirmed. They are kept in
    // sessionStorage, so that a reload loses nothing.
    const unsaved = {};
    const conflicts = {}; // by field name: {values, tag} of what another page saved
    let timer, isSaving = false, isClosed = false, lastSaveTime = 0;

    const getTagInput = name => form.elements[`revision.${name}`];
    const getNotice = name => form.querySelector(`[data-conflict="${CSS.escape(name)}"]`);
    const isOversized = name => unsaved[name].values.join("").length > maxLength;
    const listSavableNames = () => Object.keys(unsaved).filter(name => !conflicts[name] && !isOversized(name));
    const scheduleSave = delay => { clearTimeout(timer); timer = setTimeout(saveEdits, delay); };

    function showStatus(text, isProblem = false) {
      status.textContent = text;
      status.classList.toggle("is-problem", isProblem);
    }

    function showSaveState() {
      const names = Object.keys(unsaved);
      if (names.some(name => conflicts[name])) showStatus("Not saved: an answer was also changed elsewhere.", true);
      else if (names.some(isOversized)) showStatus(`Not saved: a box holds at most ${maxLength.toLocaleString("en")} characters.`, true);
      else showStatus(names.length ? "" : "Draft saved");
    }

    function storeUnsaved() {
      try {
        sessionStorage[storageKey] = JSON.stringify({ editorId: editorInput.value, edits: unsaved });
      } catch { /* storage is disabled or full */ }
    }

    function setValues(name, values) {
      for (const control of form.elements) {
        if (control.name !== name || control.type === "hidden") continue;
        if (["radio", "checkbox"].includes(control.type)) control.checked = values.includes(control.value);
        else control.value = values.join("");
        control.dispatchEvent(new Event("change"));
      }
    }

    function restoreUnsaved() {
      let stored = {};
      try { stored = JSON.parse(sessionStorage[storageKey] || "{}"); } catch { /* storage is disabled */ }
      for (const [name, edit] of Object.entries(stored.edits || {})) {
        // A conflict that the server has rendered already shows this edit.
        if (!getTagInput(name) || !getNotice(name).hidden) continue;
        unsaved[name] = edit;
        setValues(name, edit.values);
        getTagInput(name).value = edit.tag;
      }
      editorInput.value = Object.keys(unsaved).length ? stored.editorId : Math.random().toString(36).slice(2);
      storeUnsaved();
    }

    function showConflict(name, saved) {
      const notice = getNotice(name);
      conflicts[name] = saved;
      notice.querySelector("pre").textContent = saved.values.join(", ") || "(empty)";
      notice.hidden = notice.querySelector("button").hidden = false;
    }

    function useSavedVersion(name) {
      setValues(name, conflicts[name].values);
      getTagInput(name).value = conflicts[name].tag;
      getNotice(name).hidden = true;
      delete conflicts[name];
      delete unsaved[name];
      storeUnsaved();
      showSaveState();
    }

    // deadlines.js disables the form, and says what became of the draft.
    function stopSaving() {
      isClosed = true;
      const hasUnsaved = Object.keys(unsaved).length && !isSaving;
      showStatus(hasUnsaved ? "Time is up, so your last change was not saved." : "Time is up.", true);
    }

    async function saveEdits() {
      const sent = Object.fromEntries(listSavableNames().map(name => [name, unsaved[name]]));
      if (isClosed || !Object.keys(sent).length) return;
      if (isSaving && !document.hidden) return scheduleSave(100);
      const body = createBody({ editor_id: editorInput.value });
      for (const [name, { values }] of Object.entries(sent)) {
        for (const value of values) body.append(name, value);
        body.append(`revision.${name}`, getTagInput(name).value);
      }
      isSaving = true;
      lastSaveTime = Date.now();
      const keepalive = String(body).length < 60000; // browsers refuse it for a larger body
      const response = await fetch(form.dataset.autosave, { method: "POST", body, keepalive }).catch(() => null);
      const fields = response?.ok && await response.json().catch(() => null);
      isSaving = false;
      if (response?.status === 410) return stopSaving(), form.dispatchEvent(new Event("refused"));
      if (!fields) {
        const isSignedOut = [401, 403].includes(response?.status);
        showStatus(isSignedOut ? "Not saved: sign in again, in this tab." : "Not saved yet. Trying again…", true);
        return scheduleSave(5000);
      }
      for (const [name, saved] of Object.entries(fields)) {
        if (saved.values) {
          showConflict(name, saved);
        } else {
          getTagInput(name).value = saved.tag;
          getNotice(name).hidden = true;
          if (unsaved[name] === sent[name]) delete unsaved[name];
          else if (unsaved[name]) unsaved[name].tag = saved.tag;
        }
      }
      storeUnsaved();
      isClosed ? stopSaving() : showSaveState();
    }

    form.addEventListener("input", ({ target: { name } }) => {
      unsaved[name] = { values: new FormData(form).getAll(name), tag: getTagInput(name).value };
      storeUnsaved();
      form.classList.add("is-used");
      showSaveState();
      // Continuous typing is saved too, and more often just before a deadline.
      const isNearDeadline = form.hasAttribute("data-near-deadline");
      scheduleSave(Date.now() - lastSaveTime > (isNearDeadline ? 250 : 5000) ? 0 : isNearDeadline ? 100 : 800);
    });
    form.addEventListener("submit", () => {
      // The student has been shown both versions, and chooses the one in the box.
      for (const [name, saved] of Object.entries(conflicts)) getTagInput(name).value = saved.tag;
      clearTimeout(timer);
    });
    addListeners("[data-use-saved]", "click", button => useSavedVersion(button.parentElement.dataset.conflict));
    document.addEventListener("visibilitychange", saveEdits);
    form.addEventListener("timeup", stopSaving);
    restoreUnsaved();
    saveEdits();
  }

  addListeners("input[data-max-bytes]", "change", input => {
    const maxBytes = Number(input.dataset.maxBytes);
    const requestBytes = [...input.files].reduce((sum, file) => sum + file.size + 500, 1000);
    input.setCustomValidity(requestBytes > maxBytes ? `This is larger than the limit of ${maxBytes / 2 ** 20} MiB.` : "");
  });
  enableEditingKeys();
  if (form.dataset.autosave) enableAutosave();
  form.querySelectorAll("[data-preview]").forEach(enablePreview);
})();
