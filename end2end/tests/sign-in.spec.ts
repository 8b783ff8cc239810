// Signing in with a password or with OpenID Connect, and API tokens.
import type { Page } from "@playwright/test";
import { expect, expectAccessible, figure, open, row, type Setup, sharedSetup, test } from "../support/fixtures";
import { freePort, startProvider, type Tidemark } from "../support/processes";

const GROUP_PATH = "/consumer-group?name=auth-billing";
const PASSWORD = "correct horse";

test.use({ requestsMayFail: true });

test.beforeAll(async ({ kafka }) => {
  await kafka.createTopic("auth-orders", 1, 10);
  await kafka.run({ do: "commit", groups: ["auth-billing"], topic: "auth-orders", offsets: [[0, 4]] });
});

test.describe("with a password", () => {
  const app = sharedSetup(async ({ launch }) => {
    const app = await launch("^auth-", { flags: ["--sign-in", "--base-path", "/lag"] });
    for (const name of ["oncall", "leaver"]) app.command(["user", "add", name, "--role", "admin"], PASSWORD);
    return app;
  });

  async function submitPassword(page: Page, name: string, password: string): Promise<void> {
    await page.getByLabel("Name").fill(name);
    await page.getByLabel("Password").fill(password);
    await page.getByRole("button", { name: "Sign in" }).click();
  }

  async function openSignedIn(page: Page, path: string, name: string): Promise<void> {
    await page.goto(app().url + path);
    await submitPassword(page, name, PASSWORD);
    await page.locator("html[data-hydrated]").waitFor();
  }

  test("the sign-in page passes axe and fits", async ({ page }) => {
    await page.goto(app().url + GROUP_PATH);
    await expectAccessible(page);
  });

  test("a link leads to its page after a wrong password and then the right one", async ({ page }) => {
    await page.goto(app().url + GROUP_PATH);
    await submitPassword(page, "oncall", "wrong horse");
    await expect(page.getByRole("alert")).toContainText("password is wrong");
    await submitPassword(page, "oncall", PASSWORD);
    await expect(figure(page, "Lag")).toHaveText("6");
  });

  test("a token works until it is revoked", async ({ page }) => {
    await openSignedIn(page, "/people", "oncall");
    for (const name of ["deploys", "other"]) {
      await page.getByLabel("Name", { exact: true }).fill(name);
      await page.keyboard.press("Enter");
      await expect(row(page, name)).toBeVisible();
      await page.keyboard.press("Enter");
    }
    await page.getByRole("button", { name: "Copy" }).first().click();
    await expect(page.getByText("Copied.")).toBeVisible();
    const token = await page.getByLabel("Copy the token deploys now").inputValue();
    const status = async () => (await fetch(`${app().url}/api/v1/groups`, { headers: { authorization: `Bearer ${token}` } })).status;
    expect(await status()).toBe(200);
    await row(page, "deploys").getByRole("button", { name: "Revoke" }).dblclick({ delay: 150 });
    await expect.poll(status).toBe(401);
    await page.reload();
    await expect(row(page, "other")).toBeVisible();
  });

  test("an open page is cleared when its account is removed", async ({ page }) => {
    await openSignedIn(page, GROUP_PATH, "leaver");
    await open(page, `${app().url}/wall`);
    await expect(page.locator(".tile")).toHaveCount(1);
    app().command(["user", "remove", "leaver"]);
    await expect(page.getByText("Signed out")).toBeVisible();
    await expect(page.locator(".tile")).toHaveCount(0);
  });
});

test.describe("with OpenID Connect", () => {
  /** Starts a Tidemark whose provider is not running yet. */
  async function launchWithOidc(launch: Setup["launch"]) {
    const issuer = `http://127.0.0.1:${await freePort()}`;
    const settings = `[auth]
      oidc = { issuer = "${issuer}", client_id = "tidemark", client_secret = "s3cret", groups_claim = "realm.groups" }
      grant = [
        { groups = ["ops"], role = "operator" },
        { users = ["bo@example.test", "unverified@example.test", "entra@example.test"], role = "viewer" },
      ]`;
    const app = await launch("^auth-", { settings, flags: ["--allow-changes"] });
    return { app, startItsProvider: () => startProvider(issuer, `${app.url}/auth/oidc/callback`) };
  }

  async function signIn(page: Page, app: Tidemark, login: string): Promise<void> {
    await page.goto(app.url + GROUP_PATH);
    await page.getByRole("link", { name: "Sign in with your provider" }).click();
    await page.locator("[name=login]").fill(login);
    await page.locator("[name=password]").fill("any");
    await page.getByRole("button", { name: "Sign-in" }).click();
    await page.getByRole("button", { name: "Continue" }).click();
  }

  const app = sharedSetup(async ({ launch, onCleanup }) => {
    const { app, startItsProvider } = await launchWithOidc(launch);
    onCleanup(await startItsProvider());
    return app;
  });

  test("sign-in fails while the provider is down, and works once it is up", async ({ page, launch }) => {
    const { app, startItsProvider } = await launchWithOidc(launch);
    await page.goto(`${app.url}/auth/oidc`);
    await expect(page.getByRole("alert")).toContainText("Signing in with the provider failed");
    const stopProvider = await startItsProvider();
    try {
      await signIn(page, app, "bo");
      await expect(page.getByRole("link", { name: "Export offsets" })).toBeVisible();
    } finally {
      await stopProvider();
    }
  });

  for (const [name, login, changeLinks] of [
    ["a group claim gives the operator role", "ana-ops", 1],
    ["an email address gives the viewer role", "bo", 0],
  ] as const) {
    test(name, async ({ page }) => {
      await signIn(page, app(), login);
      await expect(page.getByRole("link", { name: "Export offsets" })).toBeVisible();
      await expect(page.getByRole("link", { name: "Change offsets" })).toHaveCount(changeLinks);
    });
  }

  test("signing out returns to the sign-in page", async ({ page }) => {
    await signIn(page, app(), "bo");
    await page.getByRole("button", { name: /^Sign out/ }).click();
    await expect(page.getByRole("heading")).toHaveText("Sign in to Tidemark");
  });

  for (const [name, login, cause] of [
    ["a user with no grant is refused", "stranger", "has none"],
    ["an unverified email address is refused", "unverified", "has not verified your email address"],
    ["an email address with no verification is refused", "entra", "assume_email_verified"],
  ] as const) {
    test(name, async ({ page }) => {
      await signIn(page, app(), login);
      await expect(page.getByRole("alert")).toContainText(cause);
    });
  }

  test("a callback that this browser did not start is refused", async ({ page }) => {
    await page.goto(`${app().url}/auth/oidc/callback?code=made-up&state=made-up`);
    await expect(page.getByRole("alert")).toContainText("in another browser");
  });
});
