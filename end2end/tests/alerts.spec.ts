import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { expect, figure, open, test } from "../support/fixtures";

const SETTINGS = `alerts.health_receivers = []
rule = [{ name = "lag", lag_above = 5 }]`;

test("from the page's link to a silence, a test send and a backtest", async ({ page, kafka, launch }) => {
  const [topic, group] = ["paged-orders", "paged-<b>billing"];
  await kafka.fill(topic, 1, 10);
  await kafka.order({ do: "commit", groups: [group], topic, offsets: [[0, 0]] });
  const told: { state: string; link: string }[] = [];
  const hook = createServer((request, response) => {
    void json(request).then((body) => response.end(String(told.push(body as (typeof told)[number]))));
  });
  await once(hook.listen(0, "127.0.0.1").unref(), "listening");
  const flags = ["--webhook", `http://127.0.0.1:${(hook.address() as AddressInfo).port}/`];
  const app = await launch("^paged-", { settings: SETTINGS, flags });
  await expect.poll(() => told.length).toBe(1);

  await open(page, told[0]!.link);
  await expect(page.getByRole("note")).toContainText("This is the past");
  await expect(figure(page, "Lag")).toHaveText("10");
  await page.getByRole("link", { name: "Back to now" }).click();
  await expect(page.locator("rect.alerting")).toHaveCount(4);
  await expect(page.getByRole("table", { name: "Rules" })).toContainText(/lag is above 5.*webhook/);
  await page.getByLabel("Comment").fill("replaying <i>Monday");
  await kafka.order({ do: "produce", topic, partitions: [0], count: 1 });
  await expect(figure(page, "Lag")).toHaveText("11");
  await page.getByRole("button", { name: "Silence" }).click();
  await expect(page.getByText("Silenced for 1h.")).toBeVisible();

  await page.getByRole("navigation").getByRole("link", { name: /^Alerts/ }).click();
  await expect(page.getByRole("table", { name: "Firing" })).toContainText(`${group}silenced`);
  await expect(page.getByRole("table", { name: "Silences" })).toContainText("replaying <i>Monday");
  await page.getByRole("button", { name: "End now" }).click();
  await expect(page.getByRole("table", { name: "Silences" })).toBeHidden();
  await page.getByRole("button", { name: "Send a test" }).click();
  await expect(page.getByText("webhook took the test: HTTP 200 OK.")).toBeVisible();
  await kafka.order({ do: "commit", groups: [group], topic, offsets: [[0, 11]] });
  await expect(page.getByRole("table", { name: "Past" })).toContainText("lag is above 5");

  await open(page, `${app.url}/alerts/backtest`);
  for (const [condition, answer] of [
    ["lag_above = 9", /^1 alert over \d+ polls of 1 group/],
    ["lag_above = 11", "It would have stayed quiet"],
    ["lag_over = 1", "Rules, line 3: unknown field `lag_over`"],
  ] as const) {
    await page.getByLabel(/^Rules/).fill(`[[rule]]\nname = "trial"\n${condition}`);
    await page.getByRole("button", { name: "Run" }).click();
    await expect(page.getByText(answer)).toBeVisible();
  }
});
