import { readFileSync } from "node:fs";
import { awaitGroup, expect, figure, open, row, test, verdict } from "../support/fixtures";
import { upTo } from "../support/processes";

test.describe("on a phone", () => {
  test.use({ viewport: { width: 360, height: 640 }, hasTouch: true, isMobile: true, colorScheme: "dark" });

  test("paged at night, one tap finds the stuck partition and its host", async ({ page, kafka, launch }) => {
    await kafka.fill("night-orders", 12, 20);
    const healthy = upTo(8).map((number) => `night-a${number}`);
    await kafka.order(
      { do: "commit", groups: healthy, topic: "night-orders", offsets: [[0, 20]] },
      { do: "commit", groups: ["night-billing"], topic: "night-orders", offsets: [[7, 3]] },
      { do: "join", group: "night-billing", client: "app-3", topic: "night-orders", stuck_on: 7 },
    );
    const app = await launch("^night-");
    await awaitGroup(app, "night-billing", { status: "stalled", lag: 17 });

    await open(page, app.url);
    await expect(row(page, "night-billing")).toBeInViewport({ ratio: 1 });
    await row(page, "night-billing").tap();
    const suspect = verdict(page).locator(".suspect");
    await expect(suspect).toHaveText(/night-orders partition 7\s*app-3 on 127.0.0.1\s*at offset 3/);
    await expect(suspect).toBeInViewport({ ratio: 1 });
    await expect(page).toHaveTitle("(1) night-billing · Tidemark");
  });
});

test.describe("in Kolkata", () => {
  test.use({ timezoneId: "Asia/Kolkata" });

  test("the morning after: when it began, its peak, and who owned the partition", async ({ page, kafka, launch }) => {
    const [topic, group] = ["morning-orders", "morning-billing"];
    await kafka.fill(topic, 4, 10);
    await kafka.order(
      { do: "commit", groups: [group], topic, offsets: upTo(4).map((partition) => [partition, 10]) },
      { do: "join", group, client: "night-shift", topic, stuck_on: 2 },
    );
    const app = await launch("^morning-");
    await awaitGroup(app, group, { lag: 0, state: "stable" });
    await kafka.order({ do: "produce", topic, partitions: [2], count: 1234 });
    await awaitGroup(app, group, { status: "stalled", lag: 1234 });
    const { since } = await app.api<{ since: number }>("group", { name: group });
    await kafka.order({ do: "leave", client: "night-shift" }, { do: "join", group, client: "day-shift", topic });
    await awaitGroup(app, group, { status: "ok", lag: 0 });

    await open(page, app.url);
    await row(page, group).click();
    await expect(page.getByRole("link", { name: /^peak 1,234 at/ })).toBeVisible();
    await expect(page.getByRole("img", { name: /^Heat map chart.*1,234 on partition 2 of/ })).toBeVisible();
    const began = page.getByRole("table", { name: "Events" }).getByRole("row").filter({ hasText: "stalled" }).last();
    const clock = (timeZone: string) => new Date(since).toLocaleTimeString("en-GB", { timeZone });
    await expect(began).toContainText(`${clock("Asia/Kolkata")} UTC+5:30`);
    await began.getByRole("link").click();
    await expect(page.getByRole("note")).toContainText("This is the past");

    await open(page, page.url());
    await expect(verdict(page).locator(".suspect")).toContainText("partition 2night-shift on 127.0.0.1");
    await expect(figure(page, "Lag")).toHaveText("1,234");
    await page.getByRole("button", { name: "Local time" }).click();
    await expect(page.getByRole("note")).toContainText(`${clock("UTC")} UTC`);

    const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Export CSV").click()]);
    expect(readFileSync(await download.path(), "utf8")).toContain(`${group},,,40,1274,1234,`);
    await page.getByRole("link", { name: "Back to now" }).click();
    await expect(figure(page, "Lag")).toHaveText("0");
  });
});

test.describe("the wall", () => {
  test.use({ requestsMayFail: true });

  test("outlasts the broker and the server, and never shows old data as fresh", async ({ page, kafka, launch }) => {
    const [topic, group] = ["wall-orders", "wall-billing"];
    await kafka.fill(topic, 1, 10);
    await kafka.order({ do: "commit", groups: [group, "wall-other"], topic, offsets: [[0, 10]] });
    const app = await launch("^wall-", { flags: ["--stall-after", "1h"] });
    await open(page, `${app.url}/wall?group=${group}`);
    const tile = page.locator(".tile");
    const outages: [string, () => Promise<void>, () => Promise<void>][] = [
      ["Cluster default", () => kafka.order({ do: "kill_broker" }), () => kafka.order({ do: "start_broker" })],
      ["Tidemark does not answer", () => app.kill(), () => app.start()],
      ["No news from Tidemark", async () => app.signal("SIGSTOP"), async () => app.signal("SIGCONT")],
    ];
    await expect(tile.locator(".status")).toHaveText("ok");
    for (const [lag, [banner, begin, end]] of outages.entries()) {
      await begin();
      await expect(page.getByRole("status")).toContainText(banner);
      await expect(tile.locator(".status")).toHaveText("unknown");
      await expect(tile).toContainText(`lag ${lag}`);
      await expect(page.locator(".freshness")).toContainText("stale");
      await end();
      await kafka.order({ do: "produce", topic, partitions: [0], count: 1 });
      await expect(tile).toContainText(`lag ${lag + 1}`);
      await expect(tile.locator(".status")).toHaveText("ok");
      await expect(page.getByRole("status")).toBeEmpty();
    }
  });

  test("reloads when the server has another version", async ({ page, launch }) => {
    const app = await launch("^upgrade-");
    const upgraded = `data: ${JSON.stringify({ now: Date.now(), changed: true, version: "next" })}\n\n`;
    let loads = 0;
    page.on("load", () => loads++);
    await open(page, `${app.url}/wall`);
    await page.route("**/api/v1/stream", (route) => route.fulfill({ contentType: "text/event-stream", body: upgraded }), { times: 1 });
    await app.kill();
    await app.start();
    await expect.poll(() => loads).toBe(2);
  });
});
