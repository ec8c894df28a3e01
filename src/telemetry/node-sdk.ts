import { ExportResultCode } from "@opentelemetry/core"
import { OTLPTraceExporter as GrpcExporter } from "@opentelemetry/exporter-trace-otlp-grpc"
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http"
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto"
import { NodeSDK, type NodeSDKConfiguration } from "@opentelemetry/sdk-node"
import { type Signals, spanProtocol, withSdkVariables } from "./environment.ts"

type SpanExporter = NodeSDKConfiguration["traceExporter"]

function exporterFor(protocol: string): SpanExporter {
  if (protocol === "http/protobuf") return new ProtobufExporter()
  if (protocol === "http/json") return new JsonExporter()
  if (protocol === "grpc") return new GrpcExporter()
  throw new Error(`the OTLP protocol is "${protocol}", but must be http/protobuf, http/json or grpc`)
}

/**
 * Sends each batch without waiting for the one before. In turn, as the SDK would send them, a large map
 * overflows its queue, and a collector that hangs holds exit for one timeout a batch.
 */
const withoutWaiting = (exporter: SpanExporter, warn: (problem: string) => void): SpanExporter => ({
  export(spans, done) {
    exporter.export(spans, ({ error }: { error?: NodeJS.ErrnoException }) => {
      // A refusal from several addresses is an AggregateError, which has a code but no message.
      if (error) warn(`spans may be lost, since an export failed: ${error.message || error.code}`)
    })
    done({ code: ExportResultCode.SUCCESS })
  },
  shutdown: () => exporter.shutdown()
})

/** Starts the SDK as the process's global one. The result waits for the spans that are on their way. */
export const startNodeSdk = (signals: Signals, warn: (problem: string) => void): (() => Promise<void>) =>
  withSdkVariables(signals, () => {
    const protocol = signals.traces ? spanProtocol() : undefined
    const exporter = protocol === undefined ? undefined : exporterFor(protocol)
    new NodeSDK(exporter ? { traceExporter: withoutWaiting(exporter, warn) } : {}).start()
    return async () => exporter?.forceFlush?.()
  })
