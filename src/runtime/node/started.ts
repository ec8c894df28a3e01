import { type Call, type Frame, record } from "../frame.ts"
import { readTrail } from "../trail.ts"

/** Journals an attempt's start, unless it is one that goes on after a pause. */
export const recordStart = ({ path, kind, step, reads }: Call, frame: Frame, attempt: number): void => {
  if (frame.journal === undefined || frame.journal.recordOf(path)?.started?.attempt === attempt) return
  const undoable = step.policy.compensate !== undefined
  record(frame, {
    type: "started",
    path,
    kind,
    attempt,
    ...readTrail(frame.run, reads, step.reads),
    ...(undoable && { undoable })
  })
}

export const begin = (call: Call, frame: Frame, attempt: number): void => {
  recordStart(call, frame, attempt)
  if (frame.run.watched) frame.run.emit({ type: "attempt.started", path: call.path, attempt })
}
