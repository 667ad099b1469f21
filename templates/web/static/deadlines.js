// Shows an exam's clock, and updates the page when a deadline passes. The server keeps the time:
// this counts down from its last answer, so a wrong clock on the device changes nothing.
(() => {
  const SYNC_MILLISECONDS = 30000;
  const WARNING_SECONDS = [60, 300];
  const status = document.querySelector("#deadline-status");
  const clock = document.querySelector("#exam-clock");
  const form = document.querySelector("#answers");
  let deadline, endTime, syncTime, timer, statusHtml;
  let hasEnded = false, isSyncing = false;

  function applyTimes(times) {
    const now = performance.now();
    [deadline, endTime] = [times.deadline_seconds, times.end_seconds].map(seconds => now + 1000 * (seconds ?? Infinity));
    // Staff can add time during an exam, so its page asks regularly.
    syncTime = Math.min(deadline, clock ? now + SYNC_MILLISECONDS : Infinity);
    if (times.is_draft_due) syncTime = now + 1000 + 2000 * Math.random();
    if (hasEnded && !times.has_ended) return location.reload();
    hasEnded = times.has_ended;
    if (hasEnded) disableForms();
  }

  function disableForms() {
    form.dispatchEvent(new Event("timeup"));
    document.querySelector("#answer-fields").disabled = true;
    document.querySelectorAll("#hand-in button, #upload").forEach(element => element.remove());
  }

  async function syncWithServer() {
    if (isSyncing) return;
    isSyncing = true;
    const response = await fetch(status.dataset.url).catch(() => null);
    const times = response?.ok && await response.json().catch(() => null);
    isSyncing = false;
    if (response?.status === 403) return location.reload(); // staff reset the clock
    syncTime = performance.now() + 5000;
    if (!times) return;
    const hadEnded = hasEnded;
    applyTimes(times);
    if (times.html !== statusHtml) status.innerHTML = statusHtml = times.html;
    if (hasEnded && !hadEnded) status.scrollIntoView({ block: "center" });
    updateClock();
  }

  function showRemainingTime(seconds) {
    const pad = number => String(number).padStart(2, "0");
    const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
    const [display, announcement] = clock.children;
    display.textContent = hasEnded ? "Time is up" : `${hours ? `${hours}:${pad(minutes)}` : minutes}:${pad(seconds % 60)} left`;
    const warning = WARNING_SECONDS.find(limit => seconds <= limit);
    const text = warning && !hasEnded ? `Less than ${warning / 60} min left.` : "";
    if (announcement.textContent !== text) announcement.textContent = text;
    clock.classList.toggle("is-ending", Boolean(warning));
  }

  function updateClock() {
    const now = performance.now();
    if (clock) showRemainingTime(Math.max(0, Math.ceil((endTime - now) / 1000)));
    // drafts.js then saves each edit without a delay.
    form.toggleAttribute("data-near-deadline", deadline - now < 5000);
    if (now >= syncTime) syncWithServer();
    clearTimeout(timer);
    timer = setTimeout(updateClock, 250);
  }

  // `performance.now` can stop while a device sleeps.
  document.addEventListener("visibilitychange", () => document.hidden || syncWithServer());
  form.addEventListener("refused", syncWithServer);
  applyTimes(JSON.parse(status.dataset.times));
  updateClock();
})();
