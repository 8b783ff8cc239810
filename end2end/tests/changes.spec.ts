import type { Page } from "@playwright/test";
import { awaitGroup, expect, figure, listedGroups, open, row, test, verdict } from "../support/fixtures";

const flags = ["--allow-changes"];

async function apply(page: Page): Promise<void> {
  await page.getByRole("button", { name: "Apply" }).click();
  await expect(page.getByRole("region", { name: "Result" }).locator(".status").first()).toHaveText("done");
}

test("skip a poison record, and the consumer recovers", async ({ page, kafka, launch }) => {
  const [topic, group] = ["poison-orders", "poison-billing"];
  await kafka.fill(topic, 2, 10);
  const consumer = { do: "join", group, client: "app", topic, poison: [1, 4] } as const;
  await kafka.order(consumer);
  const app = await launch("^poison-", { flags });
  await awaitGroup(app, group, { status: "stalled", lag: 6 });

  await open(page, `${app.url}/consumer-group?name=${group}`);
  await page.getByRole("link", { name: "Skip the stuck record" }).click();
  await expect(page.getByText("1 live member (app on 127.0.0.1); stop it first")).toBeVisible();
  await expect(page.getByRole("button", { name: "Apply" })).toBeHidden();
  await kafka.order({ do: "leave", client: "app" });
  await page.getByRole("button", { name: "Preview again" }).click();
  await expect(page.locator(".command")).toContainText(`--topic '${topic}' --partition 1 --offset 4 --max-messages 1`);
  await expect(row(page, `${topic}:1`).getByRole("cell")).toContainText([topic, "1", "4", "5", "1", "0"]);
  await apply(page);

  await kafka.order(consumer);
  await page.getByRole("link", { name: "Open the group" }).click();
  await expect(figure(page, "Lag")).toHaveText("0");
  await expect(verdict(page).locator(".status")).toHaveText("ok");
  await expect(page.locator("line.edit")).toHaveCount(4);
});

test.describe("in Tokyo", () => {
  test.use({ timezoneId: "Asia/Tokyo" });

  test("replay from yesterday 08:00, then undo", async ({ page, kafka, launch }) => {
    const [topic, group] = ["replay-orders", "replay-billing"];
    const yesterday = new Date(Date.now() - 86_400_000).toLocaleDateString("sv", { timeZone: "Asia/Tokyo" });
    await kafka.order({ do: "create_topic", topic, partitions: 1 });
    for (const time of ["07:59", "08:00", "12:00"]) {
      await kafka.order({ do: "backdate", topic, count: 10, at: Date.parse(`${yesterday}T${time}+09:00`) });
    }
    await kafka.order({ do: "join", group, client: "replayer", topic });
    const app = await launch("^replay-", { flags });
    await awaitGroup(app, group, { committed: 30 });
    await kafka.order({ do: "leave", client: "replayer" });

    await open(page, `${app.url}/consumer-group?name=${group}`);
    await page.getByRole("link", { name: "Change offsets" }).click();
    await page.getByLabel(/^Moment/).fill(`${yesterday}T08:00`);
    await expect(page.getByText("Moment, in UTC+9")).toBeVisible();
    await page.getByRole("button", { name: "Preview" }).click();
    await expect(row(page, `${topic}:0`).getByRole("cell")).toContainText([topic, "0", "30", "10", "0", "20"]);
    await page.getByLabel("Comment").fill("a bad deploy");
    await apply(page);
    await awaitGroup(app, group, { committed: 10 });
    const replayedAt = Date.now();

    await page.getByRole("navigation").getByRole("link", { name: "Changes" }).click();
    await page.getByRole("row").filter({ hasText: "a bad deploy" }).getByRole("link", { name: "Undo" }).click();
    await apply(page);
    await awaitGroup(app, group, { committed: 30 });

    await open(page, `${app.url}/consumer-group?name=${group}&at=${replayedAt}`);
    await page.getByRole("link", { name: "Restore to this moment" }).click();
    await expect(row(page, `${topic}:0`).getByRole("cell")).toContainText([topic, "0", "30", "10"]);

    await open(page, `${app.url}/changes/new?name=${group}`);
    await page.getByLabel("What to do").selectOption("from_file");
    const buffer = Buffer.from(`\ufefftopic;partition;offset\r\n${topic};0;99\r\n`);
    await page.getByLabel("CSV file").setInputFiles({ name: "a.csv", mimeType: "text/csv", buffer });
    await expect(page.getByLabel(/^Rows/)).toHaveValue(/;99/);
    await page.getByRole("button", { name: "Preview" }).click();
    await expect(page.getByText("clamped from 99")).toBeVisible();
    await page.getByLabel(/^Rows/).fill("edited");
    await expect(page.getByRole("button", { name: "Apply" })).toBeHidden();
  });
});

test.describe("dead groups", () => {
  test.use({ requestsMayFail: true });

  test("are deleted together, and one is restored", async ({ page, kafka, launch }) => {
    const [topic, dead] = ["tidy-orders", ["tidy-a", "tidy-b"]];
    await kafka.fill(topic, 1, 10);
    await kafka.order(
      { do: "commit", groups: dead, topic, offsets: [[0, 3]] },
      { do: "join", group: "tidy-alive", client: "alive", topic },
    );
    const app = await launch("^tidy-", { flags: [...flags, "--dormant-after", "2s"] });
    await awaitGroup(app, "tidy-b", { dormant: true });

    await open(page, `${app.url}/changes`);
    await page.getByRole("link", { name: "Clean up dead groups" }).click();
    await expect(page.getByRole("checkbox")).toHaveCount(2);
    await page.getByRole("button", { name: "Choose all" }).click();
    await page.getByRole("button", { name: "Preview their deletion" }).click();
    await apply(page);
    await open(page, app.url);
    await expect(listedGroups(page)).toHaveText(["tidy-alive"]);

    await open(page, `${app.url}/consumer-group?name=tidy-b`);
    await page.getByRole("link", { name: "Restore it as it last was" }).click();
    await apply(page);
    await page.getByRole("link", { name: "Open the group" }).click();
    await expect(figure(page, "Lag")).toHaveText("7");
  });
});
