// KafkaOffsetMonitor's bookmarks, and marks on a group's page.
import { expect, open, sharedSetup, test, waitForGroup } from "../support/fixtures";

const GROUP = "old-team billing";

const app = sharedSetup(async ({ kafka, launch }) => {
  await kafka.createTopic("old-orders", 1, 20);
  await kafka.run({ do: "commit", groups: [GROUP], topic: "old-orders", offsets: [[0, 15]] });
  const app = await launch("^old-", { flags: ["--base-path", "/lag"] });
  await waitForGroup(app, GROUP, { lag: 5 });
  return app;
});

for (const [bookmark, path] of [
  ["#/topics", "/topics?cluster=default"],
  ["#/topicdetail/old-orders", "/topics/topic?cluster=default&name=old-orders"],
  ["#/topic/old-orders/consumers", "/topics/topic?cluster=default&name=old-orders"],
  ["#/clusterviz", "/cluster?cluster=default"],
  ["#/activetopicsviz", "/map?cluster=default"],
  ["#/group/old-team%20billing/old-orders", "/consumer-group?cluster=default&name=old-team+billing&topic=old-orders"],
  ["#/group/old-team%20billing", "/consumer-group?cluster=default&name=old-team+billing"],
]) {
  test(`the bookmark ${bookmark} redirects to the matching page`, async ({ page }) => {
    await page.goto(`${app().url}/${bookmark}`, { waitUntil: "commit" });
    await expect(page).toHaveURL(app().url + path);
    await page.locator("html[data-hydrated]").waitFor();
  });
}

test("a mark appears in a group's events and charts", async ({ page }) => {
  const request = { method: "POST", body: JSON.stringify({ group: GROUP, text: "deploy 4.2" }) };
  await expect.poll(() => fetch(`${app().url}/api/v1/marks`, request).then(({ status }) => status)).toBe(200);
  await open(page, `${app().url}/consumer-group?name=old-team+billing`);
  await expect(page.getByText("deploy 4.2 (marked by")).toBeVisible();
  await expect(page.locator(".overlay .mark.edit").first()).toBeAttached();
});
