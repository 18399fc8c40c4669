openapi: 3.0.3
info: { title: Tasks, version: "1" }
paths: {}
components:
  schemas:
    Task:
      type: object
      required: [status, updateCount]
      properties:
        status: { type: string, enum: [NEW, PLANNED] }
        note: { type: string, maxLength: 5, nullable: true }
        lines: { type: object, additionalProperties: { $ref: "#/components/schemas/Metres" } }
    Metres: { type: integer }
    Ticket:
      required: [number, pin]
      properties:
        number: { type: string, readOnly: true }
        pin: { type: string, writeOnly: true }
