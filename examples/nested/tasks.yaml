# Made up for this example. It is not GRIDSZ's file, nor any other peer's.
openapi: 3.0.3
info:
  title: Tasks in the nested style
  version: "1"
paths:
  /{orgId}/intasks/{inId}:
    parameters:
      - { name: orgId, in: path, required: true, schema: { type: string } }
      - { name: inId, in: path, required: true, schema: { type: string } }
    get:
      responses:
        200:
          description: The whole task.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Task" }
components:
  schemas:
    Task:
      type: object
      required: [header, inId, status, taskInfo]
      properties:
        header: { $ref: "#/components/schemas/Header" }
        inId: { type: string, maxLength: 128 }
        status:
          type: object
          required: [mainStatus]
          properties:
            mainStatus: { type: string, enum: [NEW, PLANNED, DELIVERED, CANCELLED] }
            reason: { type: string, nullable: true }
            clarification: { type: string, nullable: true }
        taskInfo:
          type: object
          required: [taskType, connection]
          properties:
            taskType: { type: string }
            plannedDate: { type: string, format: date, nullable: true }
            connection:
              type: object
              required: [DHid]
              properties:
                DHid: { type: string }
        comments:
          type: array
          items: { $ref: "#/components/schemas/Comment" }
    Header:
      type: object
      required: [from, updateCount, created]
      properties:
        from:
          type: object
          required: [orgId, systemId]
          properties:
            orgId: { type: string }
            systemId: { type: string }
        updateCount: { type: integer, minimum: 1 }
        created: { type: string, format: date-time }
    Comment:
      type: object
      required: [id, text]
      properties:
        id: { type: string }
        created: { type: string, format: date-time }
        text: { type: string, maxLength: 2000 }
