import { awaitGroup, expect, figure, listedGroups, open, row, test } from "../support/fixtures";

test.beforeAll(async ({ kafka }) => {
  const topic = "list-orders";
  await kafka.fill(topic, 1, 100);
  for (const lag of [9, 100, 20]) {
    await kafka.order({ do: "commit", groups: [`list-lag${lag}`], topic, offsets: [[0, 100 - lag]] });
  }
  await kafka.order({ do: "join", group: "list-none", client: "idle", topic, stuck_on: 0 });
});

test("lag sorts by number with unknown last, across pages and in the URL", async ({ page, launch }) => {
  const app = await launch("^list-");
  await awaitGroup(app, "list-none", { state: "stable" });
  await open(page, `${app.url}/?rows=2`);
  await page.getByRole("link", { name: "Lag", exact: true }).click();
  await expect(listedGroups(page)).toHaveText(["list-lag100", "list-lag20"]);
  await page.getByRole("link", { name: "Next" }).click();
  await expect(listedGroups(page)).toHaveText(["list-lag9", "list-none"]);
  await open(page, page.url());
  await expect(page.locator(".groups td.lag")).toHaveText(["9", "no commit"]);
  await page.goBack();
  await expect(listedGroups(page)).toHaveText(["list-lag100", "list-lag20"]);
});

test("the keyboard filters, walks and jumps", async ({ page, launch }) => {
  const app = await launch("^list-");
  await awaitGroup(app, "list-lag20", { lag: 20 });
  await open(page, app.url);
  await page.keyboard.press("/");
  await page.keyboard.type("LAG2");
  await expect(listedGroups(page)).toHaveText(["list-lag20"]);
  await expect(page).toHaveURL(/q=LAG2/);
  for (const key of ["Escape", "j", "Enter"]) await page.keyboard.press(key);
  await expect(figure(page, "Lag")).toHaveText("20");
  await page.keyboard.press("Control+k");
  await page.keyboard.type("list-ord");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("list-orders");
  await page.keyboard.press("Escape");
  await expect(row(page, "list-orders")).toBeVisible();
  await page.keyboard.press("?");
  await expect(page.getByRole("dialog", { name: "Keyboard" })).toBeVisible();
});

test("charts move by themselves, share a crosshair and zoom", async ({ page, launch }) => {
  const app = await launch("^list-");
  await awaitGroup(app, "list-lag9", { status: "stopped" });
  await open(page, `${app.url}/consumer-group?name=list-lag9`);
  const chart = page.getByRole("img", { name: /^Lag chart/ });
  await expect(chart).not.toHaveAttribute("aria-label", (await chart.getAttribute("aria-label"))!);
  await chart.focus();
  await page.keyboard.press("ArrowLeft");
  await expect(page.locator("line.crosshair")).toHaveCount(5);
  await expect(page.getByRole("button", { name: /^committed/ })).toContainText("91");

  const { x, y, width } = (await chart.boundingBox())!;
  await page.mouse.move(x + width / 2, y + 40);
  await page.mouse.down();
  await page.mouse.move(x + width - 2, y + 40);
  await page.mouse.up();
  await expect(page).toHaveURL(/from=\d+&to=\d+/);
  await page.getByRole("link", { name: "Reset zoom" }).click();
  await expect(page).not.toHaveURL(/from=/);
});

test("teams and clusters narrow the overview", async ({ page, kafka, launch }) => {
  const settings = `cluster = [{ name = "second", brokers = "${kafka.address}" }]
    team = [{ name = "payments", groups = ["lag9$"], runbook = "https://runbooks.example/pay" }]`;
  const app = await launch("^list-", { settings });
  await open(page, `${app.url}/teams`);
  await page.getByRole("link", { name: "payments" }).click();
  await expect(listedGroups(page)).toHaveText(["list-lag9", "list-lag9"]);
  await expect(page.getByText("Open the runbook")).toHaveAttribute("href", "https://runbooks.example/pay");
  await page.getByRole("combobox", { name: "Cluster" }).selectOption("second");
  await expect(listedGroups(page)).toHaveText(["list-lag9"]);
  await page.getByRole("link", { name: "Open as wall" }).click();
  await expect(page.locator(".tile .name")).toHaveText(["list-lag9"]);
});

test("a chosen theme is there at the first paint", async ({ page, launch }) => {
  const app = await launch("^list-");
  await open(page, app.url);
  await page.getByRole("button", { name: "Theme: auto" }).click();
  const response = (await page.reload())!;
  expect(await response.text()).toContain('data-theme="dark"');
  expect(response.headers()["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'self' 'nonce-[^']+' 'wasm-unsafe-eval';/);
});
