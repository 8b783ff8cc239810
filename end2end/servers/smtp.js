// A real mail server on loopback that requires TLS and a login, and saves each mail to a file.
// Arguments: a port, "starttls" or "tls", and a folder that has cert.pem and key.pem.
import { createWriteStream, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { argv, stdout } from "node:process";
import { SMTPServer } from "smtp-server";

const [port, encryption, folder = ""] = argv.slice(2);
let received = 0;

const server = new SMTPServer({
  secure: encryption === "tls",
  cert: readFileSync(join(folder, "cert.pem")),
  key: readFileSync(join(folder, "key.pem")),
  disableReverseLookup: true,
  onAuth({ username, password }, _session, callback) {
    if (username === "tidemark" && password === 'a$b"c') callback(null, { user: username });
    else callback(new Error("wrong password"));
  },
  onData(mail, _session, callback) {
    const name = join(folder, String(received++));
    mail.pipe(createWriteStream(name)).on("close", () => {
      renameSync(name, `${name}.eml`);
      callback();
    });
  },
});
// A client that does not trust the certificate disconnects during the handshake.
server.on("error", () => {});
server.listen(Number(port), "127.0.0.1", () => stdout.write("ready\n"));
