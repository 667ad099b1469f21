// Every page works without this. It adds confirmations, filters and polling.
(() => {
  const each = (selector, act) => document.querySelectorAll(selector).forEach(act);
  const on = (selector, event, act) => each(selector, one => one.addEventListener(event, e => act(one, e)));

  on("[data-confirm]", "click", (button, event) => confirm(button.dataset.confirm) || event.preventDefault());
  on("[data-back]", "click", (_, event) => { if (history.length > 1) { event.preventDefault(); history.back(); } });
  on(".copy", "focus", field => field.select());
  on("[data-registered]", "click", () => (opener || parent).postMessage({ subject: "org.imsglobal.lti.close" }, "*"));
  each("[data-guess]", field => {
    const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    if ([...field.list.options].some(option => option.value === zone)) field.value = zone;
  });
  on("[data-filter]", "input", field => {
    const plain = text => text.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "");
    const words = plain(field.value).split(/[\s,]+/);
    for (const row of document.querySelector(field.dataset.filter).rows) {
      row.hidden = !words.every(word => plain(row.cells[0].textContent).includes(word));
    }
  });
  each("[data-wait]", async () => {
    let status = 202;
    while (status === 202 || status === 429 || status > 501) {
      await new Promise(resolve => setTimeout(resolve, 1000 + 2000 * Math.random()));
      status = await fetch(location.href).then(answer => answer.status, () => 202);
    }
    location.reload();
  });
})();
