/** Given to a child process before a server's own variables, so that it can reach no provider of the developer's. */
export const noModel = Object.fromEntries(
  Object.keys(process.env)
    .filter((name) => /^(OPENAI_|KEYFLOW_(MODEL|PRICES))/.test(name))
    .map((name) => [name, undefined])
)
