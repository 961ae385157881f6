// Builds the script bundles, which define the global `deniable`.
import { readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { minify } from "terser";

const BUNDLES = { "deniable.min.js": "index", "deniable-relay.min.js": "relay" };
const NAMES = "Client, DeniableError, randomize, SchemaError, UnknownMetric, UnusableValue";
const LIBRARIES = ["@noble/ciphers", "@noble/curves", "@noble/hashes"];
const licenceOf = (name) => readFileSync(`node_modules/${name}/LICENSE`, "utf8");
// Names that are neither public nor stored, and so may be shortened.
const INTERNAL = `recorder sender manifest latest isResting quietly hooks store notes mayGather
  shownAnswer transact leaveNote preview restart background throwHeld isStrict isDebugging
  alwaysAnswers isFinalAtOnce encoding cellCount draw combine exceeds plus minus toNumber unanswered
  prepare storeAnswer openStore showsWarnings isAutomated attach countsRobots changed stepped ticked
  answered finish collecting skipped actions contentType isLocal advice retryAfter address
  databaseName check erase begin step parts entry request soon route post tick output update
  clean encode closed send gone`;
const mangleProps = new RegExp(`^(${INTERNAL.split(/\s+/).join("|")})$`);

for (const [file, entry] of Object.entries(BUNDLES)) {
  const contents = `import { ${NAMES} } from "./src/browser/${entry}.ts";
    globalThis.deniable = { ${NAMES} };`;
  const options = { bundle: true, minify: true, target: "es2022", write: false };
  if (entry === "index") options.mangleProps = mangleProps; // the libraries use some of the names
  const { outputFiles } = await build({ stdin: { contents, resolveDir: "." }, ...options });
  // A second minifier takes off another 3%.
  const compress = {
    passes: 4,
    pure_getters: true,
    unsafe_arrows: true,
    unsafe_methods: true,
    keep_fargs: false,
  };
  const { code } = await minify(outputFiles[0].text, {
    ecma: 2020,
    module: true,
    compress,
    format: { wrap_func_args: false },
  });
  // The libraries' licences must travel with their code.
  const licence = entry === "relay" && LIBRARIES.map(licenceOf).join("\n");
  writeFileSync(
    `dist/${file}`,
    licence ? `/*! Includes ${LIBRARIES}:\n${licence}*/\n${code}` : code,
  );
}
