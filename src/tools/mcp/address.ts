/** A server to start as a child process, or one to reach over Streamable HTTP. */
export type McpServerAddress =
  | {
      readonly command: string
      readonly args?: ReadonlyArray<string> | undefined
      /** The child gets these and a few such as PATH and HOME, and nothing else of the environment. */
      readonly env?: Readonly<Record<string, string | undefined>> | undefined
      readonly cwd?: string | undefined
    }
  | { readonly url: string | URL; readonly headers?: Readonly<Record<string, string>> | undefined }
