// The single executable's main script. Node embeds one script, and parsing all of Landfall would slow every start, so
// each chunk of dist/ is an asset that is compiled when it is first required. Nothing is written to disk.
const { posix } = require('node:path');
const { getRawAsset } = require('node:sea');
const { pathToFileURL } = require('node:url');
const { compileFunction } = require('node:vm');

const executableUrl = pathToFileURL(process.execPath).href;
const modules = new Map();

function load(path) {
  if (modules.has(path)) return modules.get(path).exports;
  const source = Buffer.from(getRawAsset(path)).toString();
  const run = compileFunction(source, ['module', 'require', 'executableUrl'], { filename: `landfall:${path}` });
  const module = { exports: {} };
  run(
    module,
    (name) => (name.startsWith('.') ? load(posix.join(posix.dirname(path), name)) : require(name)),
    executableUrl,
  );
  modules.set(path, module);
  return module.exports;
}

// See src/base/shipped.ts.
load(process.argv[2] === '__rank' ? 'rank.js' : 'landfall.js');
