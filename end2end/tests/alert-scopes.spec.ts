// Which groups the rules cover, which a silence would match, and the alerts of one team.
import type { Locator, Page, Route } from "@playwright/test";
import { expect, expectAccessibleOnEveryScreen, open, sharedSetup, test } from "../support/fixtures";

const BILLING = "scope-billing";
const DEPLOY = "scope-deploy2";
const SETTINGS = `team = [{ name = "payments", groups = ["billing$"] }]
rule = [{ name = "lag", groups = ["billing$"], lag_above = 5 }]`;

const app = sharedSetup(async ({ kafka, launch }) => {
  const topic = "scope-orders";
  await kafka.createTopic(topic, 1, 10);
  await kafka.run({ do: "commit", groups: [BILLING, DEPLOY], topic, offsets: [[0, 0]] });
  const app = await launch("^scope-", { settings: SETTINGS });
  await expect.poll(() => app.api("alerts")).toMatchObject({ firing: [{ group: BILLING }] });
  return app;
});

function field(page: Page, label: string): Locator {
  return page.getByRole("combobox", { name: label, exact: true });
}

function preview(page: Page): Locator {
  return page.locator(".silence-preview");
}

test("the alerts page names the groups that no rule covers, and the scope of each rule", async ({ page }) => {
  await open(page, `${app().url}/alerts`);
  await expect(page.getByText(`1 group is covered by no rule: ${DEPLOY}.`)).toBeVisible();
  await expect(page.getByText("[alerts] keep_default = true")).toBeVisible();
  await expect(page.getByRole("table", { name: "Rules" })).toContainText("groups matching billing$");
  await expectAccessibleOnEveryScreen(page);
});

test.describe("an unknown team", () => {
  test.use({ requestsMayFail: true });

  test("is an error, and not an empty list of alerts", async ({ page }) => {
    await open(page, `${app().url}/alerts?team=paymnets`);
    await expect(page.getByText("There is no team `paymnets`")).toBeVisible();
    await expect(page.getByText("Nothing is firing")).toBeHidden();
    await expectAccessibleOnEveryScreen(page);
  });
});

test.describe("the silence form", () => {
  test.beforeEach(({ page }) => open(page, `${app().url}/alerts`));

  test("offers the names that exist", async ({ page }) => {
    await field(page, "Group").focus();
    for (const [label, name] of Object.entries({ Group: DEPLOY, Team: "payments", Rule: "lag", Cluster: "default" })) {
      const list = await field(page, label).getAttribute("list");
      await expect(page.locator(`#${list} option[value="${name}"]`)).toBeAttached();
    }
  });

  test("shows what a silence would match", async ({ page }) => {
    await field(page, "Team").fill("payments");
    await expect(preview(page)).toContainText("This silence matches 1 group and 1 alert.");
    await expect(preview(page)).toContainText(`Alerts: ${BILLING} (lag)`);
  });

  test("trims a typed name", async ({ page }) => {
    await field(page, "Group").fill(` ${DEPLOY} `);
    await expect(preview(page)).toContainText("This silence matches 1 group and 0 alerts.");
  });

  test("warns that a misspelt name matches nothing, and offers the similar name", async ({ page }) => {
    await field(page, "Group").fill("scope-Deploy2");
    await expect(preview(page)).toContainText("This silence matches nothing.");
    await expectAccessibleOnEveryScreen(page);
    await preview(page).getByRole("button", { name: DEPLOY }).click();
    await expect(field(page, "Group")).toHaveValue(DEPLOY);
    await expect(preview(page)).toContainText("This silence matches 1 group and 0 alerts.");
  });

  test("keeps a newer preview when an older one arrives late", async ({ page }) => {
    // Every later request is held too, so that no refresh can repair a wrong preview.
    const held: Route[] = [];
    const findHeld = (group: string) => held.find((route) => route.request().postData()?.includes(`"${group}"`));
    await page.route("**/fn/preview-silence", (route) => void held.push(route));
    for (const group of ["nobody", BILLING]) {
      await field(page, "Group").fill(group);
      await expect.poll(() => findHeld(group) !== undefined).toBe(true);
    }
    await findHeld(BILLING)!.continue();
    await expect(preview(page)).toContainText(`Groups: ${BILLING}`);

    const older = findHeld("nobody")!;
    await older.continue();
    await (await older.request().response())!.finished();
    // The page has handled the late response by the time that it makes its next request.
    await page.waitForRequest("**/fn/preview-silence");
    await expect(preview(page)).toContainText(`Groups: ${BILLING}`);
  });

  test("shows the server's warning after saving a silence that matches nothing", async ({ page }) => {
    await field(page, "Group").fill("scope-Billing");
    await page.getByLabel("Comment").fill("deploy");
    await page.getByRole("button", { name: "Silence", exact: true }).click();
    await expect(page.getByText("Silenced for 1h.")).toContainText(BILLING);
  });
});
