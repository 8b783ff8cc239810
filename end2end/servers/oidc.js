// A real OpenID Connect provider on loopback. It accepts any password, and "ana-ops" is in the group "ops".
// Arguments: a port, and Tidemark's callback URL.
import { argv, stdout } from "node:process";
import Provider from "oidc-provider";

const [port, callback = ""] = argv.slice(2);

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "tidemark", client_secret: "s3cret", redirect_uris: [callback] }],
  claims: { email: ["email", "email_verified"], profile: ["realm", "updated_at"] },
  conformIdTokenClaims: false,
  findAccount: (_context, login) => ({
    accountId: login,
    claims: () => ({
      sub: login,
      email: `${login}@example.test`,
      // Auth0 sends its time as text, and some providers send a boolean as text. Entra ID has no such claim.
      updated_at: "2026-01-01T00:00:00.000Z",
      email_verified: login === "entra" ? undefined : String(!login.startsWith("unverified")),
      realm: { groups: login.split("-").slice(1) },
    }),
  }),
});
// Removes the web font from the provider's forms, so that tests make no outside request.
provider.use(async (context, next) => {
  await next();
  if (typeof context.body === "string") context.body = context.body.replace(/@import url\([^)]*\);/g, "");
});
provider.listen(Number(port), "127.0.0.1", () => stdout.write("ready\n"));
