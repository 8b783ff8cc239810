// Sorting, the keyboard, charts, team and cluster filters, and the theme.
import type { Locator, Page } from "@playwright/test";
import { expect, figure, listedGroups, open, row, sharedSetup, test, waitForGroup } from "../support/fixtures";

const app = sharedSetup(async ({ kafka, launch }) => {
  const topic = "list-orders";
  await kafka.createTopic(topic, 1, 100);
  for (const lag of [9, 100, 20]) {
    await kafka.run({ do: "commit", groups: [`list-lag${lag}`], topic, offsets: [[0, 100 - lag]] });
  }
  await kafka.run({ do: "join", group: "list-none", client: "idle", topic, stuck_on: 0 });
  const app = await launch("^list-");
  await waitForGroup(app, "list-none", { state: "stable" });
  await waitForGroup(app, "list-lag20", { lag: 20 });
  await waitForGroup(app, "list-lag9", { status: "stopped" });
  return app;
});

test("lag sorts by number with unknown last, across pages and in the URL", async ({ page }) => {
  await open(page, `${app().url}/?rows=2`);
  await page.getByRole("link", { name: "Lag", exact: true }).click();
  await expect(listedGroups(page)).toHaveText(["list-lag100", "list-lag20"]);
  await page.getByRole("link", { name: "Next" }).click();
  await expect(listedGroups(page)).toHaveText(["list-lag9", "list-none"]);
  await open(page, page.url());
  await expect(page.locator(".groups td.lag")).toHaveText(["9", "no commit"]);
  await page.goBack();
  await expect(listedGroups(page)).toHaveText(["list-lag100", "list-lag20"]);
});

test.describe("the keyboard", () => {
  test("/ filters the list", async ({ page }) => {
    await open(page, app().url);
    await page.keyboard.press("/");
    await page.keyboard.type("LAG2");
    await expect(listedGroups(page)).toHaveText(["list-lag20"]);
    await expect(page).toHaveURL(/q=LAG2/);
  });

  test("Esc leaves the filter, j selects a row and Enter opens it", async ({ page }) => {
    await open(page, `${app().url}/?q=lag2`);
    await page.getByRole("searchbox").focus();
    for (const key of ["Escape", "j", "Enter"]) await page.keyboard.press(key);
    await expect(figure(page, "Lag")).toHaveText("20");
  });

  test("Ctrl K jumps to a topic, and Esc then goes up to the list of topics", async ({ page }) => {
    await open(page, `${app().url}/consumer-group?name=list-lag20`);
    await page.keyboard.press("Control+k");
    await page.keyboard.type("list-ord");
    await page.keyboard.press("Enter");
    await expect(page.getByRole("heading", { level: 1 })).toHaveText("list-orders");
    await page.keyboard.press("Escape");
    await expect(row(page, "list-orders")).toBeVisible();
  });

  test("? lists the shortcuts", async ({ page }) => {
    await open(page, `${app().url}/topics`);
    await page.keyboard.press("?");
    await expect(page.getByRole("dialog", { name: "Keyboard" })).toBeVisible();
  });
});

test.describe("charts", () => {
  async function openLagChart(page: Page): Promise<Locator> {
    await open(page, `${app().url}/consumer-group?name=list-lag9`);
    return page.getByRole("img", { name: /^Lag chart/ });
  }

  test("update without a reload", async ({ page }) => {
    const chart = await openLagChart(page);
    await expect(chart).not.toHaveAttribute("aria-label", (await chart.getAttribute("aria-label"))!);
  });

  test("share one crosshair", async ({ page }) => {
    const chart = await openLagChart(page);
    await chart.focus();
    await page.keyboard.press("ArrowLeft");
    await expect(page.locator("line.crosshair")).toHaveCount(5);
    await expect(page.getByRole("button", { name: /^committed/ })).toContainText("91");
  });

  test("zoom by dragging, and reset", async ({ page }) => {
    const chart = await openLagChart(page);
    await chart.scrollIntoViewIfNeeded();
    const { x, y, width } = (await chart.boundingBox())!;
    await page.mouse.move(x + width / 2, y + 40);
    await page.mouse.down();
    await page.mouse.move(x + width - 2, y + 40);
    await page.mouse.up();
    await expect(page).toHaveURL(/from=\d+&to=\d+/);
    await page.getByRole("link", { name: "Reset zoom" }).click();
    await expect(page).not.toHaveURL(/from=/);
  });
});

test.describe("with two clusters and a team", () => {
  const twoClusters = sharedSetup(({ kafka, launch }) => {
    const settings = `cluster = [{ name = "second", brokers = "${kafka.address}" }]
      team = [{ name = "payments", groups = ["lag9$"], runbook = "https://runbooks.example/pay" }]`;
    return launch("^list-", { settings });
  });

  test("a team's overview lists its groups and its runbook", async ({ page }) => {
    await open(page, `${twoClusters().url}/teams`);
    await page.getByRole("link", { name: "payments" }).click();
    await expect(listedGroups(page)).toHaveText(["list-lag9", "list-lag9"]);
    await expect(page.getByText("Open the runbook")).toHaveAttribute("href", "https://runbooks.example/pay");
  });

  test("selecting a cluster keeps the team filter", async ({ page }) => {
    await open(page, `${twoClusters().url}/?team=payments`);
    await page.getByRole("combobox", { name: "Cluster" }).selectOption("second");
    await expect(listedGroups(page)).toHaveText(["list-lag9"]);
  });

  test("the wall keeps the filters of the overview", async ({ page }) => {
    await open(page, `${twoClusters().url}/?team=payments&cluster=second`);
    await page.getByRole("link", { name: "Open as wall" }).click();
    await expect(page.locator(".tile .name")).toHaveText(["list-lag9"]);
  });
});

test("the server renders the chosen theme", async ({ page }) => {
  await open(page, app().url);
  await page.getByRole("button", { name: "Theme: auto" }).click();
  const response = (await page.reload())!;
  expect(await response.text()).toContain('data-theme="dark"');
});

test("pages have a strict content security policy", async ({ page }) => {
  const response = (await page.goto(app().url))!;
  expect(response.headers()["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'self' 'nonce-[^']+' 'wasm-unsafe-eval';/);
});
