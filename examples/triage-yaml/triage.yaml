# Support-ticket triage. A model picks the queue and reads the request; the rules for a refund are written here, and
# a person confirms it. Set OPENAI_BASE_URL, OPENAI_API_KEY and KEYFLOW_MODEL, then:
#   npx keyflow run examples/triage-yaml/triage.yaml --id lid --input @examples/triage/ticket.json
#   npx keyflow answer examples/triage-yaml/triage.yaml lid route/orders/settle/true/refund:confirm '{"approved":true}'
flow: triage-yaml
description: Sorts a support ticket, and refunds a damaged order once a person has confirmed it
tools: ./tools.ts
input: { ticket: string, customerId: string }

steps:
  - id: classify
    decide:
      prompt: |
        Which queue should take this support ticket? "orders" has deliveries, returns and refunds.

        {{ticket}}
      into: queue
      choices: [orders, technical, general]
      minConfidence: 0.7
      otherwise: general

  - id: route
    branch: queue
    arms:
      orders:
        - id: understand
          llm:
            prompt: |
              Which order is this ticket about, and does the customer want money back for damaged goods?

              {{ticket}}
            writes: { orderId: string, wantsRefund: boolean, reason: string }
        - lookUpOrder
        - id: settle
          branch: wantsRefund && order.status == "delivered"
          arms:
            true:
              # The amount comes from the order, whatever the ticket or the model says.
              - id: refund
                use: refund
                with: { cents: "{{order.cents}}" }
              - id: tellRefund
                use: compose
                with: { text: "We have refunded order {{order.id}} ({{order.item}}) in full." }
            false:
              - id: tellStatus
                use: compose
                with: { text: "Order {{order.id}} ({{order.item}}) has been {{order.status}}." }
    otherwise:
      - id: handOver
        use: compose
        with: { text: "Thank you. Our {{queue}} support team will get back to you." }

output: [queue, reply]
