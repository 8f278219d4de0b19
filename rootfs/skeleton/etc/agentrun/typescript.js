// typescript.js build|run PROGRAM FILE [ARGUMENT...]: compiles a TypeScript FILE to PROGRAM, or runs
// it from there. Syntax is checked, and types are not. It uses the `typescript` package if there is
// one, and otherwise what Node itself has had since 22.18.
'use strict';
const fs = require('fs');
const Module = require('module');
const path = require('path');
const vm = require('vm');

const [, , action, program, given] = process.argv;
const file = path.resolve(given);

/** @returns {object | undefined} */
function findCompiler() {
  const global = path.join(process.execPath, '../../lib/node_modules/');
  const others = [global, '/usr/local/lib/node_modules/', '/usr/share/nodejs/'];
  for (const name of ['typescript', ...others.map((folder) => folder + 'typescript')]) {
    try {
      const compiler = Module.createRequire(file)(name);
      if (compiler.transpileModule) return compiler;
    } catch {
      continue;
    }
  }
}

/** @param {string} message */
function fail(message) {
  fs.writeSync(2, message.trimEnd() + '\n');
  process.exit(1);
}

/** @param {object} ts @param {string} fileName @returns {string} a CommonJS module */
function compile(ts, fileName) {
  const { outputText, diagnostics } = ts.transpileModule(fs.readFileSync(fileName, 'utf8'), {
    fileName: fileName.replace(/\.mts$/, '.ts'),
    reportDiagnostics: true,
    compilerOptions: {
      module: 'commonjs', target: 'es2022', esModuleInterop: true, inlineSourceMap: true,
      experimentalDecorators: parseInt(ts.version) < 5,
    },
  });
  if (diagnostics.length === 0) return outputText;
  const host = {
    getCurrentDirectory: process.cwd, getCanonicalFileName: (name) => name, getNewLine: () => '\n',
  };
  return fail(ts.formatDiagnostics(diagnostics, host));
}

/** @param {object} ts @param {object} node @returns {boolean} */
function awaits(ts, node) {
  if (ts.isAwaitExpression(node) || node.awaitModifier) return true;
  return !ts.isFunctionLike(node) && Boolean(ts.forEachChild(node, (child) => awaits(ts, child)));
}

/** CommonJS has no top-level await. As in Node, one that never ends gives the exit status 13.
 * @param {object} ts @param {string} code @returns {string} */
function allowAwait(ts, code) {
  const source = ts.createSourceFile(file, code + '\nexport {}', ts.ScriptTarget.Latest);
  if (awaits(ts, source)) {
    code = `(async () => {${code.replace(/^#!/, '//')}\n})().then(((unsettled) => {
      process.on('beforeExit', unsettled);
      return () => process.off('beforeExit', unsettled);
    })(() => { process.exitCode ??= 13; }))`;
  }
  vm.compileFunction(code, [], { filename: file });
  return code;
}

/** TypeScript's convention is to import u.ts as "./u.js". */
function resolveSources() {
  const resolve = Module._resolveFilename;
  Module._resolveFilename = function (name, ...rest) {
    try {
      return resolve.call(this, name, ...rest);
    } catch (error) {
      if (!/^\..*\.[mc]?js$/.test(name)) throw error;
      return resolve.call(this, name.replace(/js$/, 'ts'), ...rest);
    }
  };
}

function build() {
  const ts = findCompiler();
  if (!ts && !process.features.typescript) {
    fail('TypeScript needs Node 22.18 or later, or the package typescript (node-typescript)');
  }
  try {
    process.removeAllListeners('warning');
    if (!ts) Module.stripTypeScriptTypes(fs.readFileSync(file, 'utf8'));
    fs.writeFileSync(program, ts ? allowAwait(ts, compile(ts, file)) : ''); // Empty: Node runs FILE.
  } catch (error) {
    fail(error.stack.replace(/\n +at .*/g, ''));
  }
}

function run() {
  const code = fs.readFileSync(program, 'utf8');
  process.argv.splice(1, 4, file);
  if (code === '') return Module.runMain(file);
  let ts;
  for (const extension of ['.ts', '.mts', '.cts']) {
    require.extensions[extension] = (module, name) => {
      const isMain = module === process.mainModule;
      module._compile(isMain ? code : compile(ts ??= findCompiler(), name), name);
    };
  }
  resolveSources();
  Module._load(file, null, true);
}

(action === 'build' ? build : run)();
