// repl.js SOCKET CODE_FILE: runs the code in an interpreter that keeps its variables.
//
// Runs in: the sandbox, with no more rights than the code. The command is a client, which starts
// the interpreter (`repl.js SOCKET`) if none listens on SOCKET. The interpreter's main thread runs
// the code, and a worker thread serves the socket, so that it can stop a busy loop. One connection
// is one call:
//
// 1. The client sends the request as a line of JSON. The interpreter opens the client's three
//    standard descriptors through /proc.
// 2. To interrupt the code, the client closes its sending side. Its death has the same effect.
// 3. The interpreter lets go of the descriptors, then sends the exit status as one byte.
//
// If the variables were lost, the client creates the file `restarted` in CODE_FILE's folder.
"use strict";

const { once } = require("node:events");
const fs = require("node:fs");
const Module = require("node:module");
const net = require("node:net");
const path = require("node:path");
const { Writable } = require("node:stream");
const { setTimeout: sleep, setImmediate: nextTurn } = require("node:timers/promises");
const util = require("node:util");
const { Worker, isMainThread, parentPort, workerData } = require("node:worker_threads");

/** @typedef {Record<string, string | undefined>} Environment */
/** @typedef {{code: string, cwd: string, env: Environment, pid: number}} Request */

const EXIT_INTERRUPTED = 130;
const POLL_MS = 10;
const INTERRUPT_INTERVAL_MS = 250;

const ignore = () => {};

/**
 * The socket is abstract, and a plain file marks it: a guest cannot make one on the host.
 * @param {string} socketPath
 */
const addressOf = (socketPath) => `\0${socketPath}.socket`;

// The client

/** @param {string} socketPath @param {string} codePath @returns {Promise<number>} */
async function runClient(socketPath, codePath) {
  const code = fs.readFileSync(codePath, "utf8");
  const request = { code, cwd: process.cwd(), env: process.env, pid: process.pid };
  const reportRestart = () => {
    fs.writeFileSync(path.join(path.dirname(codePath), "restarted"), "");
    fs.rmSync(socketPath, { force: true });
  };
  let isInterrupted = false;
  process.on("SIGINT", () => (isInterrupted = true));

  while (!(await tryLock(socketPath))) {
    await sleep(POLL_MS);
    if (isInterrupted) return EXIT_INTERRUPTED;
  }
  let connection = await tryConnect(socketPath);
  if (!connection) {
    if (fs.existsSync(socketPath)) reportRestart();
    connection = await startInterpreter(socketPath);
  }
  if (isInterrupted) return EXIT_INTERRUPTED;

  process.on("SIGINT", () => connection.end());
  connection.write(`${JSON.stringify(request)}\n`);
  const reply = await new Promise((resolve) => {
    connection.on("data", resolve).on("error", ignore).on("close", () => resolve(null));
  });
  if (reply) return isInterrupted ? EXIT_INTERRUPTED : reply[0];
  console.error("The interpreter died, and its variables are lost.");
  reportRestart();
  return 1;
}

/**
 * Node has no flock. An abstract socket also has one owner, and is released when that exits.
 * @param {string} socketPath @returns {Promise<boolean>}
 */
function tryLock(socketPath) {
  return once(net.createServer().listen(`\0${socketPath}`), "listening").then(
    () => true,
    (error) => (error.code === "EADDRINUSE" ? false : Promise.reject(error)),
  );
}

/** @param {string} socketPath @returns {Promise<net.Socket | null>} */
function tryConnect(socketPath) {
  const connection = net.connect(addressOf(socketPath));
  return once(connection, "connect").then(() => connection, () => null);
}

/** @param {string} socketPath @returns {Promise<net.Socket>} */
async function startInterpreter(socketPath) {
  // Stopping a callback leaves Node's stack of async IDs unbalanced, and the check would abort.
  const words = ["--no-force-async-hooks-checks", __filename, socketPath];
  const options = { detached: true, stdio: "ignore" };
  const child = require("node:child_process").spawn(process.execPath, words, options);
  while (child.exitCode === null && child.signalCode === null) {
    await sleep(POLL_MS);
    const connection = await tryConnect(socketPath);
    if (connection) return connection;
  }
  throw new Error(`could not start an interpreter on ${socketPath}`);
}

// The interpreter's worker thread

/** @param {string} socketPath */
function serve(socketPath) {
  const inspector = new (require("node:inspector").Session)();
  inspector.connectToMainThread();
  let queue = Promise.resolve();
  const server = net.createServer({ allowHalfOpen: true }, (connection) => {
    const hangUp = new Promise((resolve) => connection.on("end", resolve).on("error", resolve));
    let line = "";
    connection.setEncoding("utf8").on("data", (text) => {
      line += text;
      if (!text.endsWith("\n")) return;
      queue = queue.then(async () => {
        const status = await superviseCall(JSON.parse(line), hangUp, inspector);
        connection.end(Uint8Array.of(status));
      });
    });
    hangUp.then(() => queue).then(() => connection.end());
  });
  fs.writeFileSync(socketPath, "");
  server.listen(addressOf(socketPath));
}

/**
 * Has the main thread run the code, and interrupts it and its new processes on a hang-up.
 * @param {Request} request @param {Promise<unknown>} hangUp
 * @param {import("node:inspector").Session} inspector @returns {Promise<number>}
 */
async function superviseCall(request, hangUp, inspector) {
  const earlierPids = new Set(listPids());
  const reply = once(parentPort, "message");
  const repliesBefore = (event) => Promise.race([reply.then(() => true), event.then(() => false)]);
  parentPort.postMessage(request);

  if (!(await repliesBefore(hangUp))) {
    do {
      const children = findDescendants(listPids().filter((pid) => !earlierPids.has(pid)));
      // Only busy code is terminated: in an idle thread, V8 would end the next callback instead.
      parentPort.postMessage("interrupt");
      const isIdle = await repliesBefore(sleep(INTERRUPT_INTERVAL_MS));
      if (!isIdle) inspector.post("Runtime.terminateExecution");
      await sleep(POLL_MS); // The request must arrive before execSync() returns.
      for (const pid of children) attempt(() => process.kill(pid, "SIGINT"));
    } while (!(await repliesBefore(sleep(INTERRUPT_INTERVAL_MS))));
  }
  return (await reply)[0];
}

/** @returns {number[]} */
function listPids() {
  return fs.readdirSync("/proc").map(Number).filter(Number.isInteger);
}

/** @param {number[]} candidates @returns {number[]} */
function findDescendants(candidates) {
  const parents = candidates.map((pid) => {
    const status = attempt(() => fs.readFileSync(`/proc/${pid}/status`, "utf8"));
    return Number(status?.match(/^PPid:\s*(\d+)/m)?.[1]);
  });
  const family = [process.pid];
  for (const member of family) family.push(...candidates.filter((_, i) => parents[i] === member));
  return family.slice(1);
}

/** @template T @param {() => T} action @returns {T | undefined} */
function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

// The interpreter's main thread

class Interpreter {
  inspector = new (require("node:inspector").Session)();
  /** @type {Environment} */
  clientEnv = { ...process.env };
  /** The lines of each call so far. @type {string[][]} */
  sources = [];
  /** The call whose code is running. @type {{cancels: (() => void)[]} | null} */
  call = null;
  /** @type {import("node:stream").Readable | null} */
  stdin = null;

  /** @param {string} socketPath */
  constructor(socketPath) {
    this.inspector.connect();
    this.replaceGlobals();
    this.trackTimers();
    this.worker = new Worker(__filename, { workerData: socketPath, stdout: true, stderr: true });
    this.worker.on("message", (message) =>
      message === "interrupt" ? this.abort(EXIT_INTERRUPTED) : this.run(message),
    );
    this.worker.on("exit", () => process.kill(process.pid, "SIGKILL"));
  }

  replaceGlobals() {
    // Node's own streams would stay tied to what the descriptors were at their first use.
    const [stdout, stderr] = [1, 2].map(createOutputStream);
    Object.defineProperties(process, {
      stdin: { get: () => (this.stdin ??= createInputStream()) },
      stdout: { get: () => stdout },
      stderr: { get: () => stderr },
    });
    process.argv = [process.execPath];
    process.execArgv = [];
    process.exit = (status) => this.exit(Number(status ?? process.exitCode ?? 0));
    process.on("uncaughtException", (error) => console.error(this.describe(error)));
    globalThis.module = { exports: (globalThis.exports = {}) };
  }

  /** Async hooks would see every timer, but with one enabled, terminating a callback aborts. */
  trackTimers() {
    const wrap = (owner, name, onResult) => {
      const apply = (...call) => onResult(Reflect.apply(...call));
      owner[name] = new Proxy(owner[name], { apply });
    };
    const trackTimer = (timer) => {
      this.call?.cancels.push(() => clearTimeout(timer));
      return timer;
    };
    const trackPromise = (promise) =>
      new Promise((resolve, reject) => {
        this.call?.cancels.push(() => (resolve = ignore));
        promise.then((value) => resolve(value), reject);
      });
    wrap(globalThis, "setTimeout", trackTimer);
    wrap(globalThis, "setInterval", trackTimer);
    wrap(require("node:timers/promises"), "setTimeout", trackPromise);
  }

  /** @param {Request} request */
  async run({ code, cwd, env, pid }) {
    const call = (this.call = { cancels: [] });
    try {
      await redirect((fd) => `/proc/${pid}/fd/${fd}`);
      if (this.call !== call) return;
      process.chdir(cwd);
      this.updateEnvironment(env);
      process.exitCode = undefined;
      resolveModulesFrom(cwd);
      const { value } = await this.evaluate(code);
      if (this.call !== call) return;
      if (value !== undefined) console.log(util.inspect(value));
      this.finish(Number(process.exitCode ?? 0));
    } catch (error) {
      if (this.call !== call) return;
      console.error(this.describe(error));
      this.finish(1);
    }
  }

  /**
   * Applies only what differs from the previous client, so the code's own changes last.
   * @param {Environment} env
   */
  updateEnvironment(env) {
    for (const name of Object.keys({ ...this.clientEnv, ...env })) {
      if (env[name] === undefined) delete process.env[name];
      else if (env[name] !== this.clientEnv[name]) process.env[name] = env[name];
    }
    this.clientEnv = env;
  }

  /**
   * V8's REPL mode allows top-level await, and declaring a name again.
   * @param {string} code @returns {Promise<{value: unknown}>} boxed, as it may be a promise
   */
  async evaluate(code) {
    const name = `<call-${this.sources.push(code.split("\n"))}>`;
    const expression = `${renameImports(code)}\n//# sourceURL=${name}`;
    const { result, exceptionDetails } = await new Promise((resolve, reject) => {
      const options = { expression, replMode: true, objectGroup: name };
      this.inspector.post("Runtime.evaluate", options, (error, response) => {
        if (!error) resolve(response);
        else if (!error.message.includes("terminated")) reject(error);
      });
    });
    const value = this.dereference(result);
    this.inspector.post("Runtime.releaseObjectGroup", { objectGroup: name });
    if (!exceptionDetails) return { value };
    if (value instanceof SyntaxError && !value.stack.includes("<call-")) {
      const { lineNumber, columnNumber } = exceptionDetails; // The code did not compile.
      value.stack = `${value}\n    at ${name}:${lineNumber + 1}:${columnNumber + 1}`;
    }
    throw value;
  }

  /** @param {import("node:inspector").Runtime.RemoteObject} remote @returns {unknown} */
  dereference({ objectId, value, unserializableValue }) {
    let result;
    globalThis.agentrunReceive = (received) => (result = received);
    const global = { expression: "agentrunReceive", objectGroup: "agentrun" };
    this.inspector.post("Runtime.evaluate", global, (_error, response) => {
      this.inspector.post("Runtime.callFunctionOn", {
        objectId: response.result.objectId,
        functionDeclaration: "function (value) { this(value); }",
        arguments: [{ objectId, value, unserializableValue }],
      });
    });
    this.inspector.post("Runtime.releaseObjectGroup", { objectGroup: "agentrun" });
    delete globalThis.agentrunReceive;
    return result;
  }

  /**
   * The source line that threw, then the error without this file's frames or the inspector's.
   * @param {unknown} error @returns {string}
   */
  describe(error) {
    const isDriverFrame = (line) =>
      /^\s+at /.test(line) && (line.includes(__filename) || line.includes("node:inspector"));
    for (let link = error, depth = 0; link instanceof Error && depth < 10; depth++) {
      const lines = String(link.stack).split("\n");
      const end = lines.findIndex(isDriverFrame);
      if (end >= 0) link.stack = lines.slice(0, end).join("\n");
      link = link.cause;
    }
    const text = `Uncaught ${util.inspect(error)}`;
    const [, call, line, column] = text.match(/<call-(\d+)>:(\d+):(\d+)/) ?? [];
    const source = this.sources[call - 1]?.[line - 1];
    if (source === undefined) return text;
    return `<call-${call}>:${line}\n${source}\n${"^".padStart(column)}\n\n${text}`;
  }

  /**
   * An await cannot be cancelled, but one that waits for a cancelled timer never resumes.
   * @param {number} status
   */
  abort(status) {
    for (const cancel of this.call?.cancels ?? []) cancel();
    this.finish(status);
  }

  /** Stops the running code in a way that it cannot catch. @param {number} status */
  exit(status) {
    this.abort(status);
    this.inspector.post("Runtime.terminateExecution");
    for (;;);
  }

  /** @param {number} status */
  async finish(status) {
    if (!this.call) return;
    this.call = null;
    await nextTurn(); // Callbacks that are already due may still print.
    this.stdin?.destroy();
    this.stdin = null;
    await redirect(() => "/dev/null");
    this.worker.postMessage(status);
  }
}

/** Defines the globals `require` and `IMPORT`. @param {string} folder */
function resolveModulesFrom(folder) {
  const file = path.join(folder, "<repl>");
  globalThis.require = Module.createRequire(file);
  new Module(file)._compile("globalThis.IMPORT = (name, extra) => import(name, extra);", file);
}

/**
 * Node refuses import() in code that the inspector runs, so each becomes IMPORT(). The parser tells
 * a real one from a method's name, where "a.b" is an error, and from text, where "@" is none.
 * @param {string} code @returns {string}
 */
function renameImports(code) {
  const AsyncFunction = (async () => {}).constructor;
  return code.replace(/(?<![\w$.#])import(?=\s*\()/g, (word, start) => {
    const [before, after] = [code.slice(0, start), code.slice(start + word.length)];
    const parsesWith = (other) => attempt(() => new AsyncFunction(before + other + after));
    return parsesWith("a.b") && !parsesWith("@") ? "IMPORT" : word;
  });
}

/**
 * Node has no dup2, but open() returns the lowest free descriptor.
 * @param {(fd: number) => string} pathOf
 */
async function redirect(pathOf) {
  for (const fd of [0, 1, 2]) {
    const flags = fd === 0 ? "r" : "a";
    const source = fs.openSync(pathOf(fd), flags);
    attempt(() => fs.closeSync(fd));
    for (let copy; (copy = fs.openSync(`/proc/self/fd/${source}`, flags)) !== fd; ) {
      fs.closeSync(copy); // Another thread's open() came first: wait until it closes its file.
      await nextTurn();
    }
    fs.closeSync(source);
  }
}

/** @param {number} fd @returns {Writable} */
function createOutputStream(fd) {
  const write = (chunk, _encoding, done) => {
    attempt(() => fs.writeFileSync(fd, chunk));
    done();
  };
  // As with Node's own streams, the end of a pipeline leaves this one open.
  const end = (...args) => {
    if (args[0] && typeof args[0] !== "function") stream.write(args[0]);
    stream.emit("finish");
    if (typeof args.at(-1) === "function") args.at(-1)();
    return stream;
  };
  const stream = new Writable({ write, autoDestroy: false });
  return Object.assign(stream, { fd, end, destroy: () => stream });
}

/** @returns {import("node:stream").Readable} */
function createInputStream() {
  const fd = fs.openSync("/proc/self/fd/0", "r");
  // A file stream's read() of a pipe could not be cancelled at the end of the call.
  if (!fs.fstatSync(fd).isFIFO()) return fs.createReadStream("", { fd });
  return Object.assign(new net.Socket({ fd, writable: false }), { fd: 0 });
}

const [socketPath, codePath] = process.argv.slice(2);
if (!isMainThread) serve(workerData);
else if (codePath === undefined) new Interpreter(socketPath);
else runClient(socketPath, codePath).then(process.exit);
