// Redirects KafkaOffsetMonitor's `#/…` URLs to the matching Tidemark pages.
function redirectBookmark() {
  if (!/^#\/./.test(location.hash)) return;
  const bookmark = `${document.documentElement.dataset.base}/bookmark?to=${encodeURIComponent(location.hash.slice(1))}`;
  const nextFields = document.querySelectorAll("input[name=next]");
  if (nextFields.length === 0) location.replace(bookmark);
  for (const field of nextFields) field.value = bookmark;
}

redirectBookmark();
addEventListener("hashchange", redirectBookmark);
