// Alerts, silences, test notifications and backtests.
import type { Page } from "@playwright/test";
import { expect, figure, open, type Setup, sharedSetup, test, waitForGroup } from "../support/fixtures";
import { startWebhook } from "../support/webhook";

const SETTINGS = `alerts.health_receivers = []
rule = [{ name = "lag", lag_above = 5 }]`;

/** Starts a Tidemark with one group that has a lag of 10, and waits for the notification of its alert. */
async function startWithFiringAlert({ kafka, launch }: Setup, prefix: string) {
  const topic = `${prefix}orders`;
  const group = `${prefix}<b>billing`;
  await kafka.createTopic(topic, 1, 10);
  await kafka.run({ do: "commit", groups: [group], topic, offsets: [[0, 0]] });
  const webhook = await startWebhook();
  const app = await launch(`^${prefix}`, { settings: SETTINGS, flags: ["--webhook", webhook.url] });
  await expect.poll(() => webhook.accepted.length).toBe(1);
  const groupUrl = `${app.url}/consumer-group?${new URLSearchParams({ name: group })}`;
  return { app, topic, group, groupUrl, notificationLink: webhook.accepted[0]!.link };
}

async function submitSilence(page: Page): Promise<void> {
  await page.getByRole("button", { name: "Silence" }).click();
  await expect(page.getByText("Silenced for 1h.")).toBeVisible();
}

test.describe("a firing alert", () => {
  const firing = sharedSetup((setup) => startWithFiringAlert(setup, "firing-"));

  test("links to its group at the time that it fired", async ({ page }) => {
    await open(page, firing().notificationLink);
    await expect(page.getByRole("note")).toContainText("Showing the past");
    await expect(figure(page, "Lag")).toHaveText("10");
  });

  test("is shaded in the charts of its group", async ({ page }) => {
    await open(page, firing().groupUrl);
    await expect(page.locator("rect.alerting")).toHaveCount(4);
  });

  test("has its rule and receiver listed on the group's page", async ({ page }) => {
    await open(page, firing().groupUrl);
    await expect(page.getByRole("table", { name: "Rules" })).toContainText(/lag is above 5.*webhook/);
  });
});

test("a silence keeps its comment through a refresh, and is listed on the alerts page", async ({ page, kafka, launch, prefix }) => {
  const { topic, group, groupUrl } = await startWithFiringAlert({ kafka, launch }, prefix);
  await open(page, groupUrl);
  await page.getByLabel("Comment").fill("replaying <i>Monday");
  await kafka.run({ do: "produce", topic, partitions: [0], count: 1 });
  await expect(figure(page, "Lag")).toHaveText("11");
  await submitSilence(page);

  await page.getByRole("navigation").getByRole("link", { name: /^Alerts/ }).click();
  await expect(page.getByRole("table", { name: "Firing" })).toContainText(`${group}silenced`);
  await expect(page.getByRole("table", { name: "Silences" })).toContainText("replaying <i>Monday");
});

test("a silence can be ended early", async ({ page, kafka, launch, prefix }) => {
  const { app, groupUrl } = await startWithFiringAlert({ kafka, launch }, prefix);
  await open(page, groupUrl);
  await page.getByLabel("Comment").fill("maintenance");
  await submitSilence(page);

  await open(page, `${app.url}/alerts`);
  await page.getByRole("button", { name: "End now" }).click();
  await expect(page.getByRole("table", { name: "Silences" })).toBeHidden();
});

test("a test notification shows the receiver's response", async ({ page, kafka, launch, prefix }) => {
  const { app } = await startWithFiringAlert({ kafka, launch }, prefix);
  await open(page, `${app.url}/alerts`);
  await page.getByRole("button", { name: "Send a test" }).click();
  await expect(page.getByText("webhook accepted the test notification: HTTP 200 OK.")).toBeVisible();
});

test("a resolved alert moves to the past alerts", async ({ page, kafka, launch, prefix }) => {
  const { app, topic, group } = await startWithFiringAlert({ kafka, launch }, prefix);
  await open(page, `${app.url}/alerts`);
  await kafka.run({ do: "commit", groups: [group], topic, offsets: [[0, 10]] });
  await expect(page.getByRole("table", { name: "Past" })).toContainText("lag is above 5");
  await expect(page.locator('[data-label="Notified"]')).toHaveText("webhook");
});

test.describe("a backtest over lags of 10, 11 and 0", () => {
  const app = sharedSetup(async (setup) => {
    const { app, topic, group } = await startWithFiringAlert(setup, "backtest-");
    await setup.kafka.run({ do: "produce", topic, partitions: [0], count: 1 });
    await waitForGroup(app, group, { lag: 11 });
    await setup.kafka.run({ do: "commit", groups: [group], topic, offsets: [[0, 11]] });
    await waitForGroup(app, group, { lag: 0 });
    return app;
  });

  async function runBacktest(page: Page, condition: string): Promise<void> {
    await page.getByLabel(/^Rules/).fill(`[[rule]]\nname = "trial"\n${condition}`);
    await page.getByRole("button", { name: "Run" }).click();
  }

  for (const [name, condition, result] of [
    ["counts the alerts that would have fired", "lag_above = 9", /^1 alert over \d+ polls of 1 group/],
    ["says when no alert would have fired", "lag_above = 11", "No alert would have fired"],
    ["names the line of a mistake in the rule", "lag_over = 1", "Rules, line 3: unknown field `lag_over`"],
  ] as const) {
    test(name, async ({ page }) => {
      await open(page, `${app().url}/alerts/backtest`);
      await runBacktest(page, condition);
      await expect(page.getByText(result)).toBeVisible();
    });
  }

  test("runs again after the rule is edited", async ({ page }) => {
    await open(page, `${app().url}/alerts/backtest`);
    await runBacktest(page, "lag_above = 9");
    await expect(page.getByText(/^1 alert over/)).toBeVisible();
    await runBacktest(page, "lag_above = 11");
    await expect(page.getByText("No alert would have fired")).toBeVisible();
  });
});
