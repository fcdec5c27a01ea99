// Decrypts the push on stdin, given the browser's private key and its secret in base64url.
const [key, authSecret] = process.argv.slice(2);
const privateKey = require("node:crypto").createECDH("prime256v1");
privateKey.setPrivateKey(key, "base64url");
process.stdout.write(require("http_ece").decrypt(require("node:fs").readFileSync(0), { version: "aes128gcm", privateKey, authSecret }));
