Meta:
  required: [revision, sender_system, hops]
  properties:
    revision: { type: integer }
    sender_system: { type: string }
    hops: { type: integer, default: 0 }
Site:
  properties:
    connection_id: { type: string }
