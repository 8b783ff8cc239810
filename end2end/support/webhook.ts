// A webhook receiver on loopback that a test can break and repair.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

export interface Webhook {
  url: string;
  /** The HTTP status of its next responses. */
  status: number;
  /** The notifications that it answered with 200. */
  accepted: { link: string }[];
}

export async function startWebhook(status = 200): Promise<Webhook> {
  const webhook: Webhook = { url: "", status, accepted: [] };
  const server = createServer((request, response) => {
    void json(request).then((body) => {
      if (webhook.status === 200) webhook.accepted.push(body as { link: string });
      response.writeHead(webhook.status).end();
    });
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  webhook.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  return webhook;
}
