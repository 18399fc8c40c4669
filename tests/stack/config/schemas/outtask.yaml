openapi: 3.0.3
info: {title: OutTask, version: "1"}
paths: {}
components:
  schemas:
    Task:
      type: object
      required: [status, taskType, DHid]
      properties:
        status: {type: string, enum: [NEW, PLANNED, DELIVERED, CANCELLED]}
        taskType: {type: string}
        DHid: {type: string}
        plannedDate: {type: string, nullable: true}
