// Leads KafkaOffsetMonitor's `#/…` addresses to the pages that took their place.
function follow() {
  if (!/^#\/./.test(location.hash)) return;
  const bookmark = `${document.documentElement.dataset.base}/bookmark?to=${encodeURIComponent(location.hash.slice(1))}`;
  const afterSignIn = document.querySelectorAll("input[name=next]");
  if (afterSignIn.length === 0) location.replace(bookmark);
  for (const field of afterSignIn) field.value = bookmark;
}

follow();
addEventListener("hashchange", follow);
