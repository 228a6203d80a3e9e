workflow:
  id: ticket_digest
  name: 工单摘要
  description: >
    Returns a summary of the open support tickets, most urgent first. Use when the user asks about open tickets or
    what to handle next. Not for orders.
  steps:
    - skill: get_open_tickets
    - skill: sort_by_urgency
    - skill: summarise_tickets
