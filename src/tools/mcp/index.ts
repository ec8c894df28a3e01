export type { McpServerAddress } from "./address.ts"
export { McpToolFailed, McpUnavailable } from "./errors.ts"
export { type McpNode, type McpOptions, type McpResult, type McpTools, mcpTools } from "./tools.ts"
