const SERVER = "http://127.0.0.1:8470";

const manifest = await (await fetch("manifest.json")).json();
const telemetry = new deniable.Client(manifest, SERVER, {
  consent: "opt-in",
  rehearsal: new URLSearchParams(location.search).has("rehearsal"),
  labels: { screen: innerWidth < 700 ? "narrow" : "wide" },
});

for (const button of document.getElementsByName("theme")) {
  button.addEventListener("click", () => {
    document.body.dataset.theme = button.value;
    telemetry.record("theme", button.value);
  });
}
document.getElementById("pad").addEventListener("input", () => telemetry.record("keystrokes", 1));

// Under these signals nothing is collected. A yes stored now would show nowhere, and would take
// effect on the day that the signal is turned off, so the page does not ask.
const browserSaysNo = navigator.globalPrivacyControl === true || navigator.doNotTrack === "1";
const consent = document.getElementById("consent");
const notice = document.getElementById("notice");
if (browserSaysNo) notice.textContent = "Your browser asks sites not to collect, so nothing is shared.";

// One answer holds for all tabs, so each must show what another was told.
const tabs = new BroadcastChannel("scratchpad/consent");
tabs.onmessage = showAnswer;
addEventListener("pageshow", showAnswer);
consent.addEventListener("change", async () => {
  const isStored = await (consent.checked ? telemetry.enable() : telemetry.disable());
  notice.textContent = isStored ? "" : "This browser could not save your answer.";
  tabs.postMessage("changed");
  await showAnswer();
});

async function showAnswer() {
  consent.checked = (await telemetry.enabled()) === true;
  consent.disabled = browserSaysNo;
}

async function showReports() {
  const { spent, remaining } = await telemetry.budget();
  document.getElementById("budget").textContent =
    `Privacy budget this year: ${spent} spent, ${remaining} left.`;
  showList("pending", await telemetry.pending());
  showList("history", await telemetry.history());
}

function showList(id, reports) {
  const items = reports.map(({ window, summary, labels }) => {
    const item = document.createElement("li");
    item.textContent = `${window.toISOString().slice(0, 7)}, ${summary} (screen: ${labels.screen})`;
    return item;
  });
  document.getElementById(id).replaceChildren(...items);
}

await showAnswer();
await showReports();
setInterval(showReports, 1000);
