import { Background, Controls, MarkerType, ReactFlow, type ReactFlowInstance } from "@xyflow/react"
import { type FocusEvent, type ReactNode, useEffect, useEffectEvent, useMemo, useRef, useState } from "react"
import type { FlowShape } from "../../server/shape.ts"
import { useScene } from "../run/scene.ts"
import { ArmBox, PortBox, StepBox } from "./boxes.tsx"
import { boxAround, drawFlow, type GraphNode, leaf } from "./layout.ts"

const nodeTypes = { step: StepBox, arm: ArmBox, port: PortBox }
const edgeOptions = { type: "straight", zIndex: 1, markerEnd: { type: MarkerType.ArrowClosed, width: 14, height: 14 } }
const mostHeightAtFirst = 1200
const fit = { padding: "18px" as const, maxZoom: 1.1 }

/** All of a long flow would be too small to read, so it opens at its start, or around a box that is further on. */
const openingOf = (nodes: ReadonlyArray<GraphNode>, box: GraphNode | undefined): Array<GraphNode> => {
  const y = box?.position.y ?? 0
  const top = y + leaf.height <= mostHeightAtFirst ? 0 : y - mostHeightAtFirst / 2
  return nodes.filter(({ position, height = 0 }) => position.y >= top && position.y + height <= top + mostHeightAtFirst)
}

/** The drawing never changes: each box takes its state from the scene. */
export const FlowGraph = ({ flow }: { flow: FlowShape }): ReactNode => {
  const { nodes, edges } = useMemo(() => drawFlow(flow), [flow])
  const spotlit = boxAround(nodes, useScene().spotlight)
  const [opening] = useState(() => openingOf(nodes, spotlit))
  const [view, setView] = useState<ReactFlowInstance<GraphNode>>()
  const frame = useRef<HTMLDivElement>(null)

  const reveal = (element: Element | null | undefined): void => {
    if (!view || !element || !frame.current) return
    const [box, { top, bottom, left, right }] = [element.getBoundingClientRect(), frame.current.getBoundingClientRect()]
    if (box.top >= top && box.bottom <= bottom && box.left >= left && box.right <= right) return
    const { x, y } = view.screenToFlowPosition({ x: box.x + box.width / 2, y: box.y })
    void view.setCenter(x, y, { zoom: view.getZoom() })
  }
  const revealFocused = ({ target }: FocusEvent<HTMLElement>): void => {
    if (target.matches(".react-flow__node :focus-visible")) reveal(target)
  }
  const revealBox = useEffectEvent((id: string) =>
    reveal(frame.current?.querySelector(`[data-id="${CSS.escape(id)}"] a`))
  )
  useEffect(() => spotlit && revealBox(spotlit.id), [spotlit])

  return (
    <ReactFlow
      ref={frame}
      defaultNodes={nodes}
      defaultEdges={edges}
      nodeTypes={nodeTypes}
      defaultEdgeOptions={edgeOptions}
      onInit={setView}
      onFocus={revealFocused}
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
