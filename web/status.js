// Replaces the page with a fresh one every two seconds, unless it is hidden or has text selected.

/** @returns {Promise<void>} */
async function refresh() {
  const response = await fetch(location.origin + location.pathname, { signal: AbortSignal.timeout(10000) });
  if (!response.ok) throw new Error(await response.text());
  const fresh = new DOMParser().parseFromString(await response.text(), 'text/html');
  const offsets = [...document.querySelectorAll('.scroll')].map((box) => box.scrollLeft);
  document.body.replaceChildren(...fresh.body.childNodes);
  document.querySelectorAll('.scroll').forEach((box, i) => (box.scrollLeft = offsets[i] ?? 0));
}

/** @returns {Promise<void>} */
async function watch() {
  for (;;) {
    await new Promise((wake) => setTimeout(wake, 2000));
    if (document.hidden || String(getSelection())) continue;
    await refresh().catch((error) => (document.getElementById('stale').textContent = `Not current: ${error.message}`));
  }
}

watch();
