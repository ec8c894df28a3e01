import type { AddressInfo } from "node:net"
import { buffer } from "node:stream/consumers"
import PostalMime from "postal-mime"
import { SMTPServer, type SMTPServerOptions } from "smtp-server"
import { onTestFinished } from "vitest"

export interface Mail {
  /** The envelope's sender and recipients: who really gets it. */
  from: string
  to: Array<string>
  subject: string
  text: string
  messageId: string
  headers: Array<string>
}

/** A real SMTP server on 127.0.0.1 that records its mail, and closes when the test ends. */
export const smtpServer = async (options: SMTPServerOptions = {}) => {
  const mails: Array<Mail> = []
  const server = new SMTPServer({
    authOptional: true,
    allowInsecureAuth: true,
    disabledCommands: ["STARTTLS"],
    disableReverseLookup: true,
    closeTimeout: 100,
    onData: (stream, { envelope }, done) => {
      void buffer(stream)
        .then((raw) => PostalMime.parse(raw))
        .then(({ subject = "", text = "", messageId = "", headers }) => {
          const from = envelope.mailFrom ? envelope.mailFrom.address : ""
          const to = envelope.rcptTo.map(({ address }) => address)
          mails.push({ from, to, subject, text: text.trimEnd(), messageId, headers: headers.map(({ key }) => key) })
          done()
        }, done)
    },
    ...options
  })
  // A client that is killed resets its connection, which is no fault of the server.
  server.on("error", () => {})
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve))
  onTestFinished(() => new Promise<void>((resolve) => server.close(resolve)))
  const { port } = server.server.address() as AddressInfo
  return { url: `smtp://127.0.0.1:${port}`, port, mails }
}
