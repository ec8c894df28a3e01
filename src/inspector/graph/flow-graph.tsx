import { Background, Controls, MarkerType, ReactFlow, type ReactFlowInstance } from "@xyflow/react"
import { type FocusEvent, type ReactNode, useMemo, useState } from "react"
import type { FlowShape } from "../../server/shape.ts"
import { ArmBox, PortBox, StepBox } from "./boxes.tsx"
import { drawFlow, type GraphNode } from "./layout.ts"

const nodeTypes = { step: StepBox, arm: ArmBox, port: PortBox }
const edgeOptions = { type: "straight", zIndex: 1, markerEnd: { type: MarkerType.ArrowClosed, width: 14, height: 14 } }
const mostHeightAtFirst = 1200
const fit = { padding: "18px" as const, maxZoom: 1.1 }

/** The drawing never changes: each box takes its state from the scene. */
export const FlowGraph = ({ flow }: { flow: FlowShape }): ReactNode => {
  const { nodes, edges } = useMemo(() => drawFlow(flow), [flow])
  // A long flow opens at its start, since all of it would be too small to read.
  const opening = nodes.filter(({ position, height = 0 }) => position.y + height <= mostHeightAtFirst)
  const [view, setView] = useState<ReactFlowInstance<GraphNode>>()
  const reveal = ({ target, currentTarget }: FocusEvent<HTMLElement>): void => {
    const [box, frame] = [target.getBoundingClientRect(), currentTarget.getBoundingClientRect()]
    const inSight =
      box.top >= frame.top && box.bottom <= frame.bottom && box.left >= frame.left && box.right <= frame.right
    if (!view || inSight || !target.matches(".react-flow__node :focus-visible")) return
    const { x, y } = view.screenToFlowPosition({ x: box.x + box.width / 2, y: box.y })
    void view.setCenter(x, y, { zoom: view.getZoom() })
  }
  return (
    <ReactFlow
      defaultNodes={nodes}
      defaultEdges={edges}
      nodeTypes={nodeTypes}
      defaultEdgeOptions={edgeOptions}
      onInit={setView}
      onFocus={reveal}
      fitView
      fitViewOptions={{ ...fit, nodes: opening }}
      minZoom={0.1}
      nodesDraggable={false}
      nodesConnectable={false}
      nodesFocusable={false}
      edgesFocusable={false}
      elementsSelectable={false}
      deleteKeyCode={null}
      panActivationKeyCode={null}
    >
      <Background gap={18} />
      <Controls showInteractive={false} fitViewOptions={fit} />
    </ReactFlow>
  )
}
