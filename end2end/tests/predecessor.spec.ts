import { expect, open, test } from "../support/fixtures";

test("KafkaOffsetMonitor's bookmarks lead to the pages that took their place, and a deploy is marked there", async ({ page, kafka, launch }) => {
  await kafka.fill("old-orders", 1, 20);
  await kafka.order({ do: "commit", groups: ["old billing"], topic: "old-orders", offsets: [[0, 15]] });
  const app = await launch("^old", { flags: ["--base-path", "/lag"] });
  const mark = { method: "POST", body: JSON.stringify({ group: "old billing", text: "deploy 4.2" }) };
  await expect.poll(() => fetch(`${app.url}/api/v1/marks`, mark).then(({ status }) => status)).toBe(200);

  for (const [bookmark, address] of [
    ["#/topics", "/topics?cluster=default"],
    ["#/topicdetail/old-orders", "/topics/topic?cluster=default&name=old-orders"],
    ["#/topic/old-orders/consumers", "/topics/topic?cluster=default&name=old-orders"],
    ["#/clusterviz", "/cluster?cluster=default"],
    ["#/activetopicsviz", "/map?cluster=default"],
    ["#/group/old%20billing/old-orders", "/consumer-group?cluster=default&name=old+billing&topic=old-orders"],
    ["#/group/old%20billing", "/consumer-group?cluster=default&name=old+billing"],
  ]) {
    await page.goto(`${app.url}/${bookmark}`, { waitUntil: "commit" });
    await expect(page).toHaveURL(app.url + address);
    await page.locator("html[data-hydrated]").waitFor();
  }
  await open(page, page.url());
  await expect(page.getByText("deploy 4.2 (marked by")).toBeVisible();
  await expect(page.locator(".overlay .mark.edit").first()).toBeAttached();
});
