/**
 * A tsup plugin that takes Node's own modules with `getBuiltinModule`. An `import` of one runs all its lazy
 * getters, which for `node:fs`, `node:util` and `node:crypto` loads some forty more modules at start-up.
 */
export const requireBuiltins = {
  name: 'require-builtins',
  renderChunk: (code) => ({
    code: code.replace(
      /^import (\{[^}]*\}) from ("node:[\w/]+");$/gm,
      (_, names, module) => `const ${names.replaceAll(' as ', ': ')} = process.getBuiltinModule(${module});`,
    ),
  }),
}
