// The filter is kept in the browser's history. So Back restores it, and following a link clears it.
const all = selector => [...document.querySelectorAll(selector)];
const form = document.querySelector(".filters"), claims = all(".claim"), fields = all(".filters :is(input, select)");
const results = document.getElementById("statements");
const plain = text => text.toLowerCase().replace(/[’‘]/g, "'").replace(/["“”]/g, "");

// A name such as "Theorem 3" or "(72)" is looked up. Other words must all occur in the claim's text.
function matcher(query) {
  const tests = [];
  const parts = /\b(theorem|lemma|proposition|corollary|remark|assumption|algorithm|section) ?(\d+(?:\.\d+)*)/g;
  const equations = /(?:^|\s)(?:(?:eq(?:uation|\.)? ?)?\((\d+)\)|(?:equation|eq\.?) (\d+))(?=\s|$)/g;
  const rest = plain(query)
    .replace(parts, (_, kind, number) => (tests.push(data => plain(data.part) === `${kind} ${number}`), " "))
    .replace(equations, (_, a, b) => (tests.push(data => data.equations.split(" ").includes(a ?? b)), " "));
  const phrase = plain(query).trim().split(/\s+/).join(" ");
  const hasPhrase = data => plain(data.text).includes(phrase);
  if (rest.trim().includes(" ") && claims.some(claim => hasPhrase(claim.dataset))) return hasPhrase;
  return data => tests.every(test => test(data)) && rest.split(/\s+/).every(word => plain(data.text).includes(word));
}

function apply() {
  const [search, status, kind] = fields.map(field => field.value), matches = matcher(search);
  const filters = [search.trim() && `“${search.trim()}”`, status, kind].filter(Boolean);
  for (const claim of claims) {
    const data = claim.dataset;
    claim.hidden = !(matches(data) && (!status || data.status.split(" ").includes(status)) && (!kind || data.kind === kind));
  }
  for (const group of all(".part, .ours")) group.hidden = filters.length > 0 && !group.querySelector(".claim:not([hidden])");
  results.classList.toggle("filtered", filters.length > 0);
  const shown = claims.filter(claim => !claim.hidden).length;
  document.getElementById("shown").value = filters.length ? `${shown} of ${claims.length} claims, filtered by ${filters.join(", ")}` : "";
}

function restore() {
  fields.forEach((field, index) => field.value = history.state?.[index] ?? "");
  apply();
}

function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target || history.state) return;
  for (let details = target.closest("details"); details; details = details.parentElement.closest("details")) details.open = true;
  target.scrollIntoView();
}

form.addEventListener("submit", event => event.preventDefault());
for (const event of ["input", "change"]) form.addEventListener(event, () => {
  const values = fields.map(field => field.value);
  if (String(values) === String(history.state)) return;
  history.replaceState(values, "");
  apply();
  results.scrollIntoView();
});
addEventListener("click", ({ target }) => {
  if (target.closest("a")?.href !== location.href) return;
  history.replaceState(null, "");  // a link to where we are makes no new entry
  restore();
  reveal();
});
for (const event of ["pageshow", "popstate", "hashchange"]) addEventListener(event, () => (restore(), reveal()));
