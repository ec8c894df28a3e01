import { existsSync, readFileSync } from "node:fs"
import { registerHooks } from "node:module"

const isOwnCode = (url: string): boolean => url.startsWith("file:") && !url.includes("/node_modules/")

/** TypeScript lets `./nodes.js` and `./nodes` stand for `./nodes.ts`, and Node does not. */
const sourceFor = (specifier: string, parentURL: string | undefined): string => {
  if (parentURL === undefined || !isOwnCode(parentURL) || !/^\.\.?\//.test(specifier)) return specifier
  if (!/\.m?ts$/.test(parentURL) || existsSync(new URL(specifier, parentURL))) return specifier
  const source = `${specifier.replace(/\.js$/, "")}.ts`
  return existsSync(new URL(source, parentURL)) ? source : specifier
}

const usesModuleSyntax = (url: string): boolean =>
  /^\s*(?:import|export)[\s{*"']/m.test(readFileSync(new URL(url), "utf8"))

/** Lets a flow's files use `import` and `export` where package.json says `"type": "commonjs"`, as `npm init` writes it. */
export const registerModuleHooks = (): void => {
  registerHooks({
    resolve: (specifier, context, next) => {
      const resolved = next(sourceFor(specifier, context.parentURL), context)
      const extension = /\.(ts|js)$/.exec(resolved.url)?.[1]
      if (extension === undefined || !isOwnCode(resolved.url) || resolved.format?.startsWith("module")) return resolved
      if (!usesModuleSyntax(resolved.url)) return resolved
      return { ...resolved, format: extension === "ts" ? "module-typescript" : "module" }
    }
  })
}
