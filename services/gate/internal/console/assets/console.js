// Keeps a page current, and its times local. Every page also works without this.
"use strict";

const relative = new Intl.RelativeTimeFormat("en");
const absolute = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });

/** @param {number} seconds */
function inWords(seconds) {
  const size = Math.abs(seconds);
  if (size < 60) return seconds > 0 ? "in under a minute" : "just now";
  if (size < 5400) return relative.format(Math.trunc(seconds / 60), "minute");
  return size < 172800 ? relative.format(Math.round(seconds / 3600), "hour") : relative.format(Math.round(seconds / 86400), "day");
}

function showTimes() {
  for (const time of document.querySelectorAll("time")) {
    const at = new Date(time.dateTime);
    const text = "relative" in time.dataset ? inWords((at.getTime() - Date.now()) / 1000) : absolute.format(at);
    if (time.textContent !== text) time.textContent = text;
    time.title = time.dateTime;
  }
}

/** @param {string} url */
async function load(url) {
  const response = await fetch(url, { headers: { "X-Refresh": "1" }, signal: AbortSignal.timeout(10000) });
  if (!response.ok) throw new Error(response.status === 401 ? "You are signed out. Reload the page to sign in." : "The gate isn't answering, so this page may be out of date.");
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** @param {string} text */
function warn(text) {
  const place = document.getElementById("offline");
  if (place && place.textContent !== text) place.textContent = text;
}

/** As the gate last sent each live part, before its times were rewritten. */
const sent = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.innerHTML]));

async function refresh() {
  const fresh = await load(location.href);
  for (const [id, before] of sent) {
    const [part, next] = [document.getElementById(id), fresh.getElementById(id)];
    if (!part || !next || next.innerHTML === before) continue;
    const typing = [...part.querySelectorAll("input")].some((input) => input.type !== "hidden" && input.value !== "" && input === document.activeElement);
    if (typing) continue;
    const focused = part.contains(document.activeElement) && document.activeElement?.getAttribute("href");
    sent.set(id, next.innerHTML);
    part.replaceChildren(...next.childNodes);
    [...part.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus();
  }
}

async function keepCurrent() {
  const pause = document.querySelector('[data-live="slowly"]') ? 10000 : 2000;
  for (let round = 0; ; round++) {
    // A change that was just approved ends within moments.
    await new Promise((resume) => setTimeout(resume, round < 2 ? pause / 5 : pause));
    if (document.hidden) continue;
    await refresh().then(
      () => warn(""),
      (/** @type {Error} */ error) => warn(error.name === "Error" ? error.message : "The gate can't be reached, so this page may be out of date."),
    );
    showTimes();
  }
}

/** One request searches only a stretch of the log, so this goes on until the page is full. */
async function searchOn() {
  const [records, further] = [document.getElementById("records"), document.getElementById("further")];
  for (let link; records && further && records.children.length < 50 && (link = further.querySelector("a")); showTimes()) {
    const next = await load(link.href);
    records.append(...(next.getElementById("records")?.children ?? []));
    further.replaceChildren(...(next.getElementById("further")?.childNodes ?? []));
  }
}

showTimes();
if (sent.size > 0 && !document.querySelector('[role="alert"]')) void keepCurrent();
searchOn().catch(() => warn("The search ended early. Older goes on with it."));
