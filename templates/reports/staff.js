const table = document.querySelector("#students"), body = table.tBodies[0], rows = [...body.rows];
const filter = document.querySelector("#filter"), headings = [...table.tHead.rows[0].cells];
const detailsElements = [...document.querySelectorAll("details")], scroller = table.parentElement;
// The state is kept in the history, so that Back returns to the page as it was left.
const state = { search: "", column: -1, direction: 1, scroll: [0, 0], open: null, ...history.state };
const saveState = () => history.replaceState(state, "");

const asciiReplacements = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ð: "d", þ: "th", ı: "i" };
const normalizeText = text => text.toLowerCase().normalize("NFKD").replace(/[\u0300-\u036f'’]/g, "")
  .replace(/[ßæœøłđðþı]/g, letter => asciiReplacements[letter]);
const expandUmlauts = text => text.normalize().replace(/[äöüø]/gi, "$&e").replace(/å/gi, "aa");
let searchTextByRow;

function filterRows() {
  const words = normalizeText(state.search).split(/[\s,;()]+/).filter(Boolean);
  if (words.length) searchTextByRow ??= new Map(rows.map(row => {
    const text = `${row.dataset.find} ${row.cells[0].textContent}`;
    return [row, normalizeText(`${text} ${expandUmlauts(text)}`)];
  }));
  let count = 0;
  for (const row of rows) {
    count += !row.classList.toggle("filtered-out", !words.every(word => searchTextByRow.get(row).includes(word)));
  }
  document.body.classList.toggle("searching", words.length > 0);
  document.querySelector("#found").textContent = words.length
    ? `${count} of ${rows.length} match. Clear the search to see the whole page.` : "";
}

function sortRows() {
  const { column, direction } = state, collator = new Intl.Collator(undefined, { numeric: true });
  const keyedRows = rows.map(row => {
    const text = row.cells[column].textContent;
    return [column ? parseFloat(text) : text, row];
  });
  // Rows without a score come last in both directions.
  keyedRows.sort(([a], [b]) => column ? isNaN(a) - isNaN(b) || direction * (a - b) || 0 : direction * collator.compare(a, b));
  body.replaceChildren();
  for (const [, row] of keyedRows) body.append(row);
  for (const heading of headings) heading.removeAttribute("aria-sort");
  headings[column].setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
}

filter.oninput = () => { state.search = filter.value; filterRows(); saveState(); };
headings.forEach((heading, column) => heading.querySelector("button")?.addEventListener("click", () => {
  state.direction = state.column === column ? -state.direction : 1;
  state.column = column;
  sortRows();
  saveState();
}));
addEventListener("click", event => {
  if (!event.target.closest("a")) return;
  state.open = detailsElements.map(details => details.open);
  state.scroll = [scroller.scrollLeft, scroller.scrollTop];
  saveState();
});
addEventListener("hashchange", saveState);

let closedDetails = [];
addEventListener("beforeprint", () => {
  closedDetails = detailsElements.filter(details => !details.open && !details.matches(".key"));
  for (const details of closedDetails) details.open = true;
});
addEventListener("afterprint", () => { for (const details of closedDetails) details.open = false; });

if (state.open?.length === detailsElements.length) detailsElements.forEach((details, i) => { details.open = state.open[i]; });
if (headings[state.column]) sortRows();
// After Back, browsers reset a field once the page has loaded.
addEventListener("pageshow", () => { filter.value = state.search; });
if (state.search) filterRows();
if (state.scroll.some(Boolean)) scroller.scrollTo(...state.scroll);
