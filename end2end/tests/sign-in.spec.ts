import type { Page } from "@playwright/test";
import { expect, expectAccessible, figure, open, test } from "../support/fixtures";
import { freePort, startProvider } from "../support/processes";

test.use({ requestsMayFail: true });

test.beforeAll(async ({ kafka }) => {
  await kafka.fill("door-orders", 1, 10);
  await kafka.order({ do: "commit", groups: ["door-billing"], topic: "door-orders", offsets: [[0, 4]] });
});

test("a link leads through sign-in to its page, and a removed account sees no more", async ({ page, launch }) => {
  const app = await launch("^door-", { flags: ["--sign-in", "--base-path", "/lag"] });
  app.command(["user", "add", "oncall", "--role", "admin"], "correct horse");
  await page.goto(`${app.url}/consumer-group?name=door-billing`);
  await expectAccessible(page);
  for (const password of ["wrong horse", "correct horse"]) {
    await page.getByLabel("Name").fill("oncall");
    await page.getByLabel("Password").fill(password);
    await page.getByRole("button", { name: "Sign in" }).click();
    if (password.startsWith("wrong")) await expect(page.getByRole("alert")).toContainText("password is wrong");
  }
  await expect(figure(page, "Lag")).toHaveText("6");

  await open(page, `${app.url}/people`);
  await page.getByLabel("Name").fill("deploys");
  await page.getByRole("button", { name: "Add a token" }).click();
  const token = (await page.getByText("Copy it now").textContent())!.split(" ").at(-1);
  const status = async () => (await fetch(`${app.url}/api/v1/groups`, { headers: { authorization: `Bearer ${token}` } })).status;
  expect(await status()).toBe(200);
  await page.getByRole("button", { name: "Revoke" }).click();
  await expect.poll(status).toBe(401);

  await open(page, `${app.url}/wall`);
  await expect(page.locator(".tile")).toHaveCount(1);
  app.command(["user", "remove", "oncall"]);
  await expect(page.getByText("Signed out")).toBeVisible();
  await expect(page.locator(".tile")).toHaveCount(0);
});

async function throughProvider(page: Page, url: string, login: string): Promise<void> {
  await page.context().clearCookies();
  await page.goto(url);
  await page.getByRole("link", { name: "Sign in with your provider" }).click();
  await page.locator("[name=login]").fill(login);
  await page.locator("[name=password]").fill("any");
  await page.getByRole("button", { name: "Sign-in" }).click();
  await page.getByRole("button", { name: "Continue" }).click();
}

test("OpenID Connect gives roles from claims", async ({ page, launch }) => {
  const issuer = `http://127.0.0.1:${await freePort()}`;
  const settings = `[auth]
    oidc = { issuer = "${issuer}", client_id = "tidemark", client_secret = "s3cret", groups_claim = "realm.groups" }
    grant = [
      { groups = ["ops"], role = "operator" },
      { users = ["bo@example.test", "unverified@example.test"], role = "viewer" },
    ]`;
  const app = await launch("^door-", { settings, flags: ["--allow-changes"] });
  const url = `${app.url}/consumer-group?name=door-billing`;
  await page.goto(`${app.url}/auth/oidc`);
  await expect(page.getByRole("alert")).toContainText("Signing in with the provider failed");
  const stopProvider = await startProvider(issuer, `${app.url}/auth/oidc/callback`);
  try {
    for (const [login, controls] of [["ana-ops", 1], ["bo", 0]] as const) {
      await throughProvider(page, url, login);
      await expect(page.getByRole("link", { name: "Export offsets" })).toBeVisible();
      await expect(page.getByRole("link", { name: "Change offsets" })).toHaveCount(controls);
    }
    await page.getByRole("button", { name: /^Sign out/ }).click();
    await expect(page.getByRole("heading")).toHaveText("Sign in to Tidemark");
    for (const login of ["stranger", "unverified"]) {
      await throughProvider(page, url, login);
      await expect(page.getByRole("alert")).toContainText("has none");
    }
    await page.goto(`${app.url}/auth/oidc/callback?code=made-up&state=made-up`);
    await expect(page.getByRole("alert")).toContainText("in another browser");
  } finally {
    await stopProvider();
  }
});
