// An HTTPS server on loopback that responds to every request with 200, and saves its path to the file "last-path".
// Arguments: a port, and a folder that has cert.pem and key.pem.
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { argv, stdout } from "node:process";

const [port, folder = ""] = argv.slice(2);

const tls = { cert: readFileSync(join(folder, "cert.pem")), key: readFileSync(join(folder, "key.pem")) };
const server = createServer(tls, (request, response) => {
  writeFileSync(join(folder, "last-path"), request.url ?? "");
  request.resume().on("end", () => response.end());
});
server.listen(Number(port), "127.0.0.1", () => stdout.write("ready\n"));
