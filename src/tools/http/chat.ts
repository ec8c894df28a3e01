import * as Schema from "effect/Schema"
import { type HttpFailed, TooLarge, ToolNotSet } from "../errors.ts"
import { type Setting, urlOf } from "../setting.ts"
import { attempt, type Sender, tool, type ToolSettings } from "../tool.ts"
import { refusalOf, send } from "./exchange.ts"

export interface ChatSettings extends ToolSettings {
  /** The incoming webhook's URL. */
  readonly url: Setting
  /** There is no default, because each service has its own markup to switch off. */
  readonly service: "slack" | "discord"
}

interface Service {
  /** Past this many characters the service cuts or refuses a message. */
  readonly longest: number
  readonly escape: (text: string) => string
  readonly payload: (escaped: string) => object
}

const suppressEmbeds = 4

const services: Readonly<Record<ChatSettings["service"], Service>> = {
  slack: {
    longest: 40_000,
    escape: (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;"),
    payload: (text) => ({ text, mrkdwn: false, link_names: false, unfurl_links: false, unfurl_media: false })
  },
  discord: {
    longest: 2000,
    escape: (text) => text.replace(/[\\*_~`|<>[\]#@-]/g, "\\$&"),
    payload: (content) => ({ content, allowed_mentions: { parse: [] }, flags: suppressEmbeds })
  }
}

/**
 * Makes a node that posts to a chat channel. Its `text` shows as it is, with no mentions or markup.
 *
 * @example
 * chatMessage("tellTeam", { service: "slack", url: () => process.env.SLACK_WEBHOOK })
 */
export const chatMessage = <Id extends string>(
  id: Id,
  settings: ChatSettings
): Sender<Id, { text: string }, {}, HttpFailed> => {
  if (!Object.hasOwn(services, settings.service))
    throw new ToolNotSet({ message: `"service" must be "slack" or "discord".` })
  const { longest, escape, payload } = services[settings.service]
  return tool(id, {
    description: settings.description ?? "Posts a plain-text message to a chat channel.",
    sends: true,
    reads: { text: Schema.String },
    writes: {},
    run: ({ text }: { text: string }, { idempotencyKey, signal }) =>
      attempt(async () => {
        const url = urlOf("url", settings.url, ["https:", "http:"])
        const escaped = escape(text)
        if (escaped.length > longest) throw new TooLarge({ message: `The message is over ${longest} characters.` })
        const headers = { "content-type": "application/json", "idempotency-key": idempotencyKey }
        const response = await send(url, { method: "POST", headers, body: JSON.stringify(payload(escaped)), signal })
        if (!response.ok) {
          const pieces = [...url.pathname.split("/"), ...url.searchParams.values()].filter(({ length }) => length > 7)
          throw await refusalOf(url, response, [url.pathname, ...pieces])
        }
        await response.body?.cancel()
        return {}
      })
  })
}
