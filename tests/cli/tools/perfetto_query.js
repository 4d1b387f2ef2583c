// node perfetto_query.js ENGINE TRACE QUERY...
// Loads a trace into Perfetto's trace processor, and prints each query's text cells, one a line. ENGINE is the
// folder with its engine_bundle.js and trace_processor.wasm, which expect to run as a browser's worker.
const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");

const [engine, trace, ...queries] = process.argv.slice(2);

const varint = (value) => (value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))]);
const number = (field, value) => Buffer.from([...varint(field * 8), ...varint(value)]);
const bytes = (field, body) =>
  Buffer.concat([Buffer.from([...varint(field * 8 + 2), ...varint(body.length)]), body]);

/** The contents of every message's fields with this number. */
function inside(messages, wanted) {
  const found = [];
  for (const message of messages) {
    let at = 0;
    const read = () => (message[at] < 128 ? message[at++] : message[at++] - 128 + 128 * read());
    while (at < message.length) {
      const key = read();
      const value = read();
      if (key % 8 === 0) continue;
      if (key >> 3 === wanted) found.push(message.subarray(at, at + value));
      at += value;
    }
  }
  return found;
}

function failOn(errors) {
  if (errors.some((error) => error.length > 0)) throw new Error(errors.join("\n"));
}

class LocalRequest {
  open(_, name) {
    this.response = fs.readFileSync(path.join(engine, path.basename(name)));
  }
  send() {}
}

async function main() {
  Object.assign(globalThis, { self: globalThis, importScripts() {}, location: { href: "" } });
  globalThis.XMLHttpRequest = LocalRequest;
  vm.runInThisContext(fs.readFileSync(path.join(engine, "engine_bundle.js"), "utf8"));
  await new Promise(setImmediate);

  let replies = [];
  const port = { postMessage: (reply) => replies.push(reply) };
  globalThis.onmessage({ data: port });
  // The numbers are those of protos/perfetto/trace_processor/trace_processor.proto.
  const call = (method, ...fields) => {
    replies = [];
    port.onmessage({ data: bytes(1, Buffer.concat([number(2, method), ...fields])) });
    return inside([Buffer.concat(replies)], 1);
  };
  failOn(inside(inside(call(1, bytes(101, fs.readFileSync(trace))), 201), 2));
  call(2);
  for (const query of queries) {
    const results = inside(call(3, bytes(103, bytes(1, Buffer.from(query)))), 203);
    failOn(inside(results, 2));
    process.stdout.write(inside(inside(results, 3), 5).join("").replaceAll("\0", "\n"));
  }
}

main();
