// A real mail server on loopback that requires TLS and a login, and saves each mail to a file.
// Arguments: a port, "starttls" or "tls", and a folder that has cert.pem and key.pem.
// It refuses the users "unknown" permanently, "full" temporarily, and "busy-once" only the first time.
import { createWriteStream, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { argv, stdout } from "node:process";
import { SMTPServer } from "smtp-server";

const [port, encryption, folder = ""] = argv.slice(2);
let received = 0;
let busyAttempts = 0;

const server = new SMTPServer({
  secure: encryption === "tls",
  cert: readFileSync(join(folder, "cert.pem")),
  key: readFileSync(join(folder, "key.pem")),
  disableReverseLookup: true,
  onAuth({ username, password }, _session, callback) {
    if (username === "tidemark" && password === 'a$b"c') callback(null, { user: username });
    else callback(new Error("wrong password"));
  },
  onRcptTo({ address }, _session, callback) {
    const [user] = address.split("@");
    if (user === "unknown") callback(Object.assign(new Error("no such user"), { responseCode: 550 }));
    else if (user === "full") callback(Object.assign(new Error("the mailbox is full"), { responseCode: 452 }));
    else if (user === "busy-once" && busyAttempts++ === 0)
      callback(Object.assign(new Error("try again"), { responseCode: 450 }));
    else callback();
  },
  onData(mail, session, callback) {
    const name = join(folder, String(received++));
    writeFileSync(`${name}.to`, session.envelope.rcptTo.map(({ address }) => address).join(" "));
    mail.pipe(createWriteStream(name)).on("close", () => {
      renameSync(name, `${name}.eml`);
      callback();
    });
  },
});
// A client that does not trust the certificate disconnects during the handshake.
server.on("error", () => {});
server.listen(Number(port), "127.0.0.1", () => stdout.write("ready\n"));
