# Other names for nearly everything, no organisation in any path, and the shared parts in a second file.
openapi: 3.1.0
servers:
  - url: /{stage}
    variables: { stage: { default: test } }
paths:
  /{apiVersion}/orders/{order_ref}/changed:
    parameters: &parameters
      - { name: apiVersion, in: path, required: true, schema: { enum: [v3] } }
      - { name: order_ref, in: path, required: true }
      - { name: Peer-Request-Id, in: header, required: true }
    post:
      requestBody:
        content:
          application/vnd.peer+json:
            schema:
              required: [meta, kind]
              additionalProperties: false
              properties: { meta: { $ref: "renamed-parts.yaml#/Meta" }, kind: { const: CHANGED } }
  /{apiVersion}/orders/{order_ref}:
    parameters: *parameters
    get:
      responses:
        2XX:
          content:
            application/json:
              schema:
                required: [meta]
                properties:
                  meta: { $ref: "renamed-parts.yaml#/Meta" }
                  state: { enum: [open, done] }
                  order_type: { type: [string, "null"] }
                  site: { oneOf: [{ $ref: "renamed-parts.yaml#/Site" }, { type: "null" }] }
                  notes: { type: array, items: { properties: { id: {}, message: {} } } }
    put:
      requestBody: { $ref: "#/components/requestBodies/Answer" }
components:
  securitySchemes:
    key: { type: apiKey, in: header, name: X-Api-Key }
  requestBodies:
    Answer:
      content:
        application/json:
          schema:
            required: [meta]
            properties:
              meta: { $ref: "renamed-parts.yaml#/Meta" }
              error: { properties: { reason_code: {}, explanation: {} } }
