# Made up for this example, after what is known of a relative of the protocol. It is not GRIDSZ's file, nor any other peer's.
openapi: 3.0.3
info:
  title: Tasks in the nested style
  version: "1"
servers:
  - url: https://peer.example/api
paths:
  # For a contractor, who receives tasks. Each orgId is the caller's own.
  /contractor/{orgId}/tasks:
    parameters: [$ref: "#/components/parameters/OrgId", $ref: "#/components/parameters/Version"]
    post:
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/Indication" } } } }
      responses: { "202": { description: The task will be fetched. } }
  /contractor/{orgId}/tasks/{taskId}:
    parameters:
      - $ref: "#/components/parameters/OrgId"
      - $ref: "#/components/parameters/Version"
      - { name: taskId, in: path, required: true, schema: { type: string } }
    get:
      responses:
        "200":
          description: The whole task.
          content: { application/json: { schema: { $ref: "#/components/schemas/Task" } } }
        "204": { description: There is no such task. }
    put:
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/Sync" } } } }
      responses: { "204": { description: Noted. } }

  # For a creator, who orders work under an inId of its own.
  /ActiveOperator/{orgId}/tasks/:
    parameters: [$ref: "#/components/parameters/OrgId", $ref: "#/components/parameters/Version"]
    post:
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/InIndication" } } } }
      responses: { "202": { description: The task will be fetched. Its SYNC follows the network check. } }
  /ActiveOperator/{orgId}/tasks/{inId}:
    parameters:
      - $ref: "#/components/parameters/OrgId"
      - $ref: "#/components/parameters/Version"
      - { name: inId, in: path, required: true, schema: { type: string } }
    get:
      responses:
        "200":
          description: The whole task.
          content: { application/json: { schema: { $ref: "#/components/schemas/InTask" } } }
        "204": { description: There is no such task. }
    put:
      requestBody: { content: { application/json: { schema: { $ref: "#/components/schemas/Sync" } } } }
      responses: { "204": { description: Noted. } }

components:
  parameters:
    OrgId: { name: orgId, in: path, required: true, schema: { type: string } }
    Version: { name: X-Api-Version, in: header, required: true, schema: { type: string, enum: ["1"] } }
  schemas:
    Header:
      type: object
      additionalProperties: false
      required: [from, updateCount, created, priority]
      properties:
        from:
          type: object
          required: [orgId, systemId]
          properties:
            orgId: { type: string }
            systemId: { type: string, maxLength: 20 }
        updateCount: { type: integer, minimum: 1 }
        created: { type: string, format: date-time }
        priority: { type: string, enum: [LOW, NORMAL, HIGH] }
    Status:
      type: object
      required: [mainStatus]
      properties:
        mainStatus: { type: string, enum: [NEW, CONFIRMED, PLANNED, DELIVERED, CANCELLED] }
        reason: { type: string, nullable: true }
        clarification: { type: string, nullable: true }
    Indication:
      type: object
      additionalProperties: false
      required: [header, taskId]
      properties:
        header: { $ref: "#/components/schemas/Header" }
        taskId: { type: string }
    InIndication:
      type: object
      additionalProperties: false
      required: [header, inId]
      properties:
        header: { $ref: "#/components/schemas/Header" }
        inId: { type: string }
    Sync:
      type: object
      additionalProperties: false
      required: [header, status]
      properties:
        header: { $ref: "#/components/schemas/Header" }
        status: { $ref: "#/components/schemas/Status" }
    Task:
      allOf:
        - $ref: "#/components/schemas/Work"
        - required: [taskId]
          properties:
            taskId: { type: string, maxLength: 128 }
    InTask:
      allOf:
        - $ref: "#/components/schemas/Work"
        - required: [inId]
          properties:
            inId: { type: string, maxLength: 128 }
            taskId: { type: string, readOnly: true, description: The master adds it on accepting the task. }
    Work:
      type: object
      required: [header, status, action, taskInfo]
      properties:
        header: { $ref: "#/components/schemas/Header" }
        status: { $ref: "#/components/schemas/Status" }
        action: { type: string }
        taskInfo:
          type: object
          properties:
            plannedDate: { type: string, format: date, nullable: true }
            hasInfo: { $ref: "#/components/schemas/Connection" }
            popInfo: { $ref: "#/components/schemas/Connection" }
            connectionInfo: { $ref: "#/components/schemas/Connection" }
        comments:
          type: array
          items: { $ref: "#/components/schemas/Comment" }
    Connection:
      type: object
      required: [DHid]
      properties:
        DHid: { type: string }
    Comment:
      type: object
      required: [id, note, party]
      properties:
        id: { type: string }
        created: { type: string, format: date-time }
        note: { type: string, maxLength: 2000 }
        party: { type: string }
        author:
          type: object
          properties:
            name: { type: string }
