// Makes each `textarea.code` an editor. One with `data-exercise`, in a form with `data-run`, also
// gets a Run button, which posts the form's code boxes to that URL.
(() => {
  const INDENT = "    ";
  const MAX_ROW_COUNT = 30;
  const textareas = [...document.querySelectorAll("textarea.code")];

  const createElement = (tagName, properties) => Object.assign(document.createElement(tagName), properties);
  // A command keeps the browser's undo history.
  const insertText = text => document.execCommand(text ? "insertText" : "delete", false, text);
  const getLineStart = ({ value, selectionStart }) => selectionStart && value.lastIndexOf("\n", selectionStart - 1) + 1;
  const getTextBeforeCaret = textarea => textarea.value.slice(getLineStart(textarea), textarea.selectionStart);

  // Adds or removes one level of indentation in each selected line.
  function shiftLines(textarea, isIndent) {
    const { value, selectionStart, selectionEnd } = textarea;
    const isCaret = selectionStart === selectionEnd;
    const start = getLineStart(textarea);
    const end = (value + "\n").indexOf("\n", isCaret ? selectionEnd : selectionEnd - 1);
    const lines = value.slice(start, end);
    const shifted = isIndent ? lines.replace(/^/gm, INDENT) : lines.replace(/^( {1,4}|\t)/gm, "");
    textarea.focus();
    if (shifted === lines) return;
    textarea.setSelectionRange(start, end);
    insertText(shifted);
    const caret = Math.max(start, selectionStart + shifted.length - lines.length);
    textarea.setSelectionRange(isCaret ? caret : start, isCaret ? caret : start + shifted.length);
  }

  function enableEditingKeys(textarea, runCode) {
    // Tab indents only once the student is editing, so it passes through a box that it has reached.
    let isEditing = false;
    textarea.addEventListener("blur", () => { isEditing = false; });
    for (const name of ["click", "input"]) textarea.addEventListener(name, () => { isEditing = true; });

    // A phone's keyboard does not name its keys in `keydown`, but does in `beforeinput`.
    let isInserting = false;
    const handleInput = (event, inputType) => {
      if (isInserting || !event.cancelable || event.isComposing) return;
      const text = getTextBeforeCaret(textarea);
      const isCaret = textarea.selectionStart === textarea.selectionEnd;
      isInserting = true;
      if (inputType === "insertLineBreak") {
        event.preventDefault();
        insertText("\n" + text.match(/^[ \t]*/)[0] + (/^[^#]*:\s*(#.*)?$/.test(text) ? INDENT : ""));
      } else if (inputType === "deleteContentBackward" && isCaret && /^ +$/.test(text)) {
        event.preventDefault();
        textarea.selectionStart -= text.length % INDENT.length || INDENT.length;
        insertText("");
      }
      isInserting = false;
    };
    textarea.addEventListener("beforeinput", event => handleInput(event, event.inputType));

    textarea.addEventListener("keydown", event => {
      const isCommand = (event.ctrlKey || event.metaKey) && !event.altKey;
      if (event.key === "Enter" && !isCommand) return handleInput(event, "insertLineBreak");
      if (event.key === "Escape" || event.key.startsWith("Arrow")) {
        isEditing = event.key !== "Escape";
        return;
      }
      if (event.key === "Tab" && isEditing && !isCommand) shiftLines(textarea, !event.shiftKey);
      else if (isCommand && ["[", "]"].includes(event.key)) shiftLines(textarea, event.key === "]");
      else if (isCommand && event.key === "Enter" && runCode) runCode();
      else return;
      event.preventDefault();
    });
  }

  function addLineNumbers(textarea) {
    const editor = createElement("span", { className: "editor" });
    const gutter = createElement("span", { className: "editor-gutter" });
    const minRowCount = textarea.rows;
    gutter.setAttribute("aria-hidden", "true");
    textarea.replaceWith(editor);
    editor.append(textarea, gutter);
    const updateGutter = () => {
      const lineCount = textarea.value.split("\n").length;
      gutter.dataset.numbers = Array.from({ length: lineCount }, (_, index) => index + 1).join("\n") + "\n\n\n";
      textarea.rows = Math.min(Math.max(lineCount + 1, minRowCount), MAX_ROW_COUNT);
    };
    textarea.addEventListener("scroll", () => { gutter.scrollTop = textarea.scrollTop; });
    for (const name of ["input", "change"]) textarea.addEventListener(name, updateGutter);
    updateGutter();
  }

  function clearFaults() {
    for (const textarea of textareas) textarea.parentElement.classList.remove("has-fault");
  }

  // Marks `line` in the box that `location` names, and returns a button that moves the caret there.
  function markFault({ location, line }) {
    const textarea = textareas.find(item => location.endsWith(` of ${item.dataset.box}`));
    if (!textarea) return "";
    textarea.parentElement.classList.add("has-fault");
    textarea.parentElement.style.setProperty("--fault-line", line);
    const onclick = () => {
      const lines = textarea.value.split("\n");
      const offset = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
      const caret = offset + (lines[line - 1] || "").match(/^\s*/)[0].length;
      textarea.setSelectionRange(caret, caret);
      textarea.focus();
      textarea.scrollTop = (line - 3) * parseFloat(getComputedStyle(textarea).lineHeight);
    };
    const paragraph = createElement("p");
    paragraph.append(createElement("button", { type: "button", className: "quiet", textContent: `Go to ${location}`, onclick }));
    return paragraph;
  }

  // Returns the server's {html, fault} for the exercise of `textarea`, or {error}.
  async function fetchRun({ form, dataset }) {
    const body = new URLSearchParams({ csrf_token: form.elements.csrf_token.value, exercise: dataset.exercise });
    for (const textarea of textareas) if (textarea.form === form) body.append(textarea.name, textarea.value);
    try {
      let response = await fetch(form.dataset.run, { method: "POST", body });
      for (let delay = 50; response.status === 202; delay = Math.min(2 * delay, 1000)) {
        const { url } = await response.json();
        await new Promise(resolve => setTimeout(resolve, delay));
        response = await fetch(url);
      }
      if (response.status === 429) return { error: "You are running code too often. Wait a minute, and try again." };
      return await response.json().catch(() => ({ error: "It could not be run. Load the page again: your draft is kept." }));
    } catch {
      return { error: "The server cannot be reached. Try again." };
    }
  }

  // Adds a Run button to `tools`, and the area for its result. Returns the function that runs.
  function addRunButton(textarea, tools) {
    const output = createElement("div", { className: "run-result" });
    const button = createElement("button", { type: "button", textContent: "Run", onclick: runCode });
    let isRunning = false, isEdited = false;
    output.setAttribute("role", "status");
    button.setAttribute("aria-label", `Run ${textarea.dataset.exercise}`);
    tools.prepend(button);
    tools.append(createElement("small", { textContent: "Practice cases only. It costs no attempt." }));
    tools.after(output);
    textarea.form.addEventListener("input", ({ target }) => {
      if (!textareas.includes(target)) return;
      isEdited = true;
      output.classList.toggle("is-stale", Boolean(output.querySelector(".run-verdict")));
    });

    async function runCode() {
      if (isRunning) return;
      [isRunning, isEdited] = [true, false];
      button.setAttribute("aria-disabled", "true"); // `disabled` would lose the focus
      output.className = "run-result is-running";
      output.replaceChildren(createElement("p", { textContent: "Running…" }));
      clearFaults();
      const { html, fault, error } = await fetchRun(textarea);
      output.className = isEdited && html ? "run-result is-stale" : "run-result";
      if (html) output.innerHTML = html; // the server escapes the student's text
      else output.replaceChildren(createElement("p", { textContent: error }));
      if (fault && !isEdited) output.append(markFault(fault));
      button.removeAttribute("aria-disabled");
      isRunning = false;
    }
    return runCode;
  }

  function addTools(textarea) {
    const tools = createElement("div", { className: "editor-tools" });
    (textarea.closest("label") || textarea.parentElement).after(tools);
    for (const [textContent, label, isIndent] of [["⇤", "Unindent", false], ["⇥", "Indent", true]]) {
      const button = createElement("button", { type: "button", className: "quiet indent", textContent, tabIndex: -1 });
      button.setAttribute("aria-label", label);
      button.addEventListener("mousedown", event => event.preventDefault()); // keeps a phone's keyboard open
      button.addEventListener("click", () => shiftLines(textarea, isIndent));
      tools.append(button);
    }
    return tools;
  }

  for (const textarea of textareas) {
    addLineNumbers(textarea);
    const tools = addTools(textarea);
    const canRun = textarea.dataset.exercise && textarea.form?.dataset.run;
    enableEditingKeys(textarea, canRun && addRunButton(textarea, tools));
    textarea.addEventListener("input", clearFaults);
  }
})();
