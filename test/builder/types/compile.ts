import { execFile } from "node:child_process"
import { mkdir, mkdtemp, readFile, rm, symlink, writeFile } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join, resolve } from "node:path"

const root = resolve(import.meta.dirname, "../../..")

const programs = { "7": "typescript/bin/tsc", "5.9": "typescript-5/bin/tsc" }

export type Compiler = keyof typeof programs

export const compilers: ReadonlyArray<Compiler> = ["7", "5.9"]

export interface Diagnostic {
  /** Counts from 1. */
  readonly line: number
  readonly code: number
  /** Every line, exactly as the compiler prints it, from `error TS` on. */
  readonly text: string
  /** The same without the backslashes that the compiler puts before quotes, so it holds a sentence as written. */
  readonly message: string
}

type Sources = Readonly<Record<string, string>>

/**
 * Compiles each text as a module of its own, all in one run, with this repository's settings and any `options`
 * over them. A text can import "keyflow" and every installed package. Gives the diagnostics under each name.
 */
export const compile = async (sources: Sources, compiler: Compiler = "7", options: object = {}) => {
  const names = Object.keys(sources)
  // A syntax error anywhere stops all type checking, which would look like success. The canary shows that it ran.
  const texts = [...Object.values(sources), `export const canary: number = ""`]
  const output = await inProject(texts, options, (project) => tsc(compiler, project))
  const found = parse(output)
  if (!found.some(({ index }) => index === names.length)) {
    const named = output.replace(/^source-(\d+)\.ts/gm, (file, index) => names[Number(index)] ?? file)
    throw new Error(`TypeScript ${compiler} did not check types:\n${named}`)
  }
  const of = (position: number): Array<Diagnostic> =>
    found.filter(({ index }) => index === position).map(({ diagnostic }) => diagnostic)
  return Object.fromEntries(names.map((name, position) => [name, of(position)]))
}

/** What one text costs to check, the library's own source included. */
export const measure = async (source: string, compiler: Compiler) => {
  // Each of TypeScript 7's threads would count the same types again.
  const flags = ["--extendedDiagnostics", ...(compiler === "7" ? ["--singleThreaded"] : [])]
  const output = await inProject([source], {}, (project) => tsc(compiler, project, flags))
  return {
    instantiations: Number(/^Instantiations:\s+(\d+)/m.exec(output)?.[1]),
    diagnostics: parse(output).map(({ diagnostic }) => diagnostic)
  }
}

/** The declaration file of one text. */
export const declare = (source: string, compiler: Compiler) =>
  inProject([source], {}, async (project) => {
    const flags = ["--noEmit", "false", "--declaration", "--emitDeclarationOnly", "--outDir", "out", "--rootDir", "."]
    const output = await tsc(compiler, project, flags)
    const diagnostics = parse(output).map(({ diagnostic }) => diagnostic)
    const declaration = await readFile(join(project, "out/source-0.d.ts"), "utf8").catch(() => output)
    return { declaration, diagnostics }
  })

/** Runs `use` on a folder that has the texts as `source-0.ts` and so on, with keyflow installed. */
export const inProject = async <A>(texts: Array<string>, options: object, use: (project: string) => Promise<A> | A) => {
  const folder = await mkdtemp(join(tmpdir(), "keyflow-types-"))
  const project = join(folder, "project")
  try {
    await mkdir(join(project, "node_modules"), { recursive: true })
    await symlink(join(root, "node_modules"), join(folder, "node_modules"))
    await symlink(root, join(project, "node_modules/keyflow"))
    const files = texts.map((_, index) => `source-${index}.ts`)
    const config = { extends: join(root, "tsconfig.json"), compilerOptions: options, include: [], files }
    await writeFile(join(project, "tsconfig.json"), JSON.stringify(config))
    await writeFile(join(project, "package.json"), JSON.stringify({ type: "module" }))
    for (const [index, text] of texts.entries()) await writeFile(join(project, `source-${index}.ts`), text)
    return await use(project)
  } finally {
    await rm(folder, { recursive: true, force: true })
  }
}

const tsc = (compiler: Compiler, project: string, flags: Array<string> = []) =>
  new Promise<string>((done, fail) => {
    const command = [join(root, "node_modules", programs[compiler]), "-p", ".", "--pretty", "false", ...flags]
    execFile(process.execPath, command, { cwd: project, maxBuffer: 2 ** 28 }, (error, stdout, stderr) =>
      error !== null && !stdout.includes("error TS") ? fail(new Error(stdout + stderr, { cause: error })) : done(stdout)
    )
  })

const parse = (output: string) =>
  [...output.matchAll(/^source-(\d+)\.ts\((\d+),\d+\): (error TS(\d+): .*(?:\n +.*)*)/gm)].map(
    ([, index, line, text = "", code]) => ({
      index: Number(index),
      diagnostic: { line: Number(line), code: Number(code), text, message: text.replaceAll('\\"', '"') }
    })
  )
