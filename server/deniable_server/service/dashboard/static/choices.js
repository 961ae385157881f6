// Keeps a page's controls true to its numbers, and carries choices not yet applied along links.

const form = document.getElementById("choices");
const fields = [...(form?.elements ?? [])].filter((field) => field.name && field.type !== "hidden");
const typed = () => JSON.stringify(fields.map((field) => field.value));

if (form) {
  form.reset();
  const applied = typed();
  const showWhetherApplied = () => document.body.classList.toggle("is-unapplied", typed() !== applied);

  // On Back, a browser restores what was last typed, which led to another page's numbers.
  addEventListener("pageshow", (event) => {
    if (event.persisted) form.reset();
    showWhetherApplied();
  });
  addEventListener("input", showWhetherApplied);
  addEventListener("click", (event) => {
    const link = event.target.closest("a[data-sets], a[data-export]");
    if (!link || typed() === applied) return;
    const plain = link.href;
    link.href = withChoices(link);
    setTimeout(() => (link.href = plain));
  });
}

// The link decides the parameters that it sets, and the fields decide the rest.
function withChoices(link) {
  const url = new URL(link.href);
  if ("export" in link.dataset) return exportWithChoices(url);
  const taken = fields.filter((field) => !link.dataset.sets.split(" ").includes(field.name));
  for (const name of ["page", ...taken.map((field) => field.name)]) url.searchParams.delete(name);
  for (const field of taken) url.searchParams.append(field.name, field.value);
  return url;
}

// The query API spells a few fields differently from the form, and has no use for Find.
function exportWithChoices(url) {
  const chosen = new FormData(form);
  const names = new Set(fields.map((field) => field.name).filter((name) => name !== "find"));
  for (const name of names) {
    const values = chosen.getAll(name).flatMap((text) => text.split(/\r?\n/));
    if (name === "show") {
      for (const each of ["only", "given"]) url.searchParams.delete(each);
      if (values[0]) url.searchParams.set(...values[0].split(/=(.*)/s, 2));
    } else if (/^[ab]_/.test(name)) {
      url.searchParams.set(name[0], `${chosen.get(`${name[0]}_from`)}/${chosen.get(`${name[0]}_to`)}`);
    } else {
      url.searchParams.delete(name);
      for (const value of values.filter(Boolean)) url.searchParams.append(name, value);
    }
  }
  return url;
}
