openapi: 3.1.0
info:
  title: seckill
  version: "1"
  summary: A flash-sale service that commits before it answers.
  description: >
    Money is an integer of minor units. Times come in as RFC 3339 with a zone, and go out in UTC.
    An unknown field, a repeated one or a null is a 400. Answers may gain fields.
  license: {name: MIT, identifier: MIT}
servers: [{url: "http://127.0.0.1:8080", description: The public listener}]
security: [{admin: []}]
tags:
  - {name: Sales, description: What anyone may read. A CDN may keep it for a second.}
  - {name: Buying, description: A buyer's orders. No cache may keep them.}
  - {name: Payments, description: Notices from your backend.}
  - {name: Admin, description: For operators.}
  - {name: Dispatch, description: The service that turns paid orders into shipments.}
  - {name: Health, description: Every listener answers these.}

paths:
  /v1/sales:
    get:
      operationId: listSales
      tags: [Sales]
      summary: List the sales, other than drills
      security: []
      parameters:
        - $ref: "#/components/parameters/IfNoneMatch"
      responses:
        "200":
          description: The sales. Figures are at most 1 s old.
          headers: {ETag: {$ref: "#/components/headers/ETag"}, Cache-Control: {$ref: "#/components/headers/Cacheable"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/SaleList"}}}
        "304": {$ref: "#/components/responses/NotModified"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/sales/{sale}:
    parameters: [{$ref: "#/components/parameters/Sale"}]
    get:
      operationId: getSale
      tags: [Sales]
      summary: Read a sale
      security: []
      parameters:
        - $ref: "#/components/parameters/IfNoneMatch"
      responses:
        "200":
          description: The sale, without its limits. Figures are at most 1 s old.
          headers: {ETag: {$ref: "#/components/headers/ETag"}, Cache-Control: {$ref: "#/components/headers/Cacheable"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Sale"}}}
        "304": {$ref: "#/components/responses/NotModified"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/sales/{sale}/orders:
    parameters: [{$ref: "#/components/parameters/Sale"}]
    post:
      operationId: buy
      tags: [Buying]
      summary: Buy
      description: Send an Idempotency-Key, and the same one again after a 503 or a lost connection.
      security: [{buyer: []}]
      parameters:
        - {name: Idempotency-Key, in: header, description: It belongs to one buyer and one sale., schema: {$ref: "#/components/schemas/OpaqueID"}}
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Purchase"}}}
      responses:
        "200":
          description: A repeat of a key. The order as it now stands.
          headers: {Cache-Control: {$ref: "#/components/headers/Private"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
        "201":
          description: The order, which is committed.
          headers: {Cache-Control: {$ref: "#/components/headers/Private"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/KeyReused"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/Unavailable"}
    get:
      operationId: listOwnOrders
      tags: [Buying]
      summary: List the buyer's orders in a sale
      security: [{buyer: []}]
      responses:
        "200":
          description: The orders, oldest first.
          headers: {Cache-Control: {$ref: "#/components/headers/Private"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/OrderList"}}}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/orders/{id}:
    parameters: [{$ref: "#/components/parameters/Order"}]
    get:
      operationId: getOwnOrder
      tags: [Buying]
      summary: Read one of the buyer's orders
      security: [{buyer: []}]
      responses:
        "200":
          description: The order.
          headers: {Cache-Control: {$ref: "#/components/headers/Private"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/orders/{id}/cancel:
    parameters: [{$ref: "#/components/parameters/Order"}]
    post:
      operationId: cancelOwnOrder
      tags: [Buying]
      summary: Cancel an unpaid order
      security: [{buyer: []}]
      responses:
        "200":
          description: The order, also when repeated.
          headers: {Cache-Control: {$ref: "#/components/headers/Private"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/payments:
    post:
      operationId: notifyPayment
      tags: [Payments]
      summary: Tell of a payment
      security: [{signature: []}]
      parameters:
        - {name: webhook-id, in: header, required: true, schema: {type: string}}
        - {name: webhook-timestamp, in: header, required: true, description: Unix seconds within five minutes of now., schema: {type: integer}}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Payment"}}}
      responses:
        "200":
          description: What the payment did. A repeat gets the first answer.
          content: {application/json: {schema: {$ref: "#/components/schemas/PaymentResult"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /admin/v1/sales:
    servers: &admin [{url: "http://127.0.0.1:8081", description: The admin listener}]
    post:
      operationId: createSale
      tags: [Admin]
      summary: Create a sale
      parameters:
        - $ref: "#/components/parameters/DryRun"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewSale"}}}
      responses:
        "200":
          description: With dry_run, the sale as it would be.
          content: {application/json: {schema: {$ref: "#/components/schemas/Sale"}}}
        "201":
          description: The sale. Every instance knows it by now.
          content: {application/json: {schema: {$ref: "#/components/schemas/Sale"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}
    get:
      operationId: adminListSales
      tags: [Admin]
      summary: List every sale
      responses:
        "200":
          description: The sales.
          content: {application/json: {schema: {$ref: "#/components/schemas/SaleList"}}}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /admin/v1/sales/{sale}:
    servers: *admin
    parameters: [{$ref: "#/components/parameters/Sale"}]
    get:
      operationId: adminGetSale
      tags: [Admin]
      summary: Read a sale from MySQL
      responses:
        "200":
          description: The sale.
          content: {application/json: {schema: {$ref: "#/components/schemas/Sale"}}}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
    patch:
      operationId: editSale
      tags: [Admin]
      summary: Change the terms that are sent
      parameters:
        - $ref: "#/components/parameters/DryRun"
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Terms"}}}
      responses:
        "200":
          description: The sale. The change is in force everywhere within 1 s.
          content: {application/json: {schema: {$ref: "#/components/schemas/Sale"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /admin/v1/sales/{sale}/restock:
    servers: *admin
    parameters: [{$ref: "#/components/parameters/Sale"}]
    post:
      operationId: restock
      tags: [Admin]
      summary: Add units, or take free ones away
      parameters:
        - $ref: "#/components/parameters/RequiredKey"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Restock"}}}
      responses:
        "200":
          description: The sale.
          content: {application/json: {schema: {$ref: "#/components/schemas/Sale"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/KeyReused"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /admin/v1/sales/{sale}/extend:
    servers: *admin
    parameters: [{$ref: "#/components/parameters/Sale"}]
    post:
      operationId: extend
      tags: [Admin]
      summary: Move every pending order's deadline
      parameters:
        - $ref: "#/components/parameters/RequiredKey"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Extension"}}}
      responses:
        "200":
          description: The sale.
          content: {application/json: {schema: {$ref: "#/components/schemas/Sale"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/KeyReused"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /admin/v1/sales/{sale}/orders:
    servers: *admin
    parameters: [{$ref: "#/components/parameters/Sale"}]
    get:
      operationId: listOrders
      tags: [Admin]
      summary: List or export a sale's orders
      parameters:
        - {name: status, in: query, schema: {$ref: "#/components/schemas/OrderStatus"}}
        - {name: buyer, in: query, schema: {type: string}}
        - $ref: "#/components/parameters/Format"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of orders, oldest first, or all of them as CSV.
          content:
            application/json: {schema: {$ref: "#/components/schemas/OrderList"}}
            text/csv: {schema: {type: string}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /admin/v1/sales/{sale}/audit:
    servers: *admin
    parameters: [{$ref: "#/components/parameters/Sale"}]
    get:
      operationId: audit
      tags: [Admin]
      summary: Recompute a sale from its rows
      responses:
        "200":
          description: What one consistent read found.
          content: {application/json: {schema: {$ref: "#/components/schemas/Audit"}}}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /admin/v1/sales/{sale}/live:
    servers: *admin
    parameters: [{$ref: "#/components/parameters/Sale"}]
    get:
      operationId: live
      tags: [Admin]
      summary: Read a sale's funnel and history, over all instances
      responses:
        "200":
          description: The live view, about a second old. Without Redis it is a 503.
          content: {application/json: {schema: {$ref: "#/components/schemas/Live"}}}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /admin/v1/sales/{sale}/events/replay:
    servers: *admin
    parameters: [{$ref: "#/components/parameters/Sale"}]
    post:
      operationId: replayEvents
      tags: [Admin]
      summary: Publish a sale's events again, with the same ids
      responses:
        "200":
          description: How many events will be published.
          content: {application/json: {schema: {$ref: "#/components/schemas/EventsReplayed"}}}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /admin/v1/orders/{id}:
    servers: *admin
    parameters: [{$ref: "#/components/parameters/Order"}]
    get:
      operationId: getOrder
      tags: [Admin]
      summary: Read any order
      responses:
        "200":
          description: The order.
          content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /admin/v1/orders/{id}/cancel:
    servers: *admin
    parameters: [{$ref: "#/components/parameters/Order"}]
    post:
      operationId: cancelOrder
      tags: [Admin]
      summary: Cancel any unpaid order
      responses:
        "200":
          description: The order, also when repeated.
          content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /admin/v1/refunds:
    servers: *admin
    get:
      operationId: listRefunds
      tags: [Admin]
      summary: List or export the refunds due
      parameters:
        - $ref: "#/components/parameters/SaleFilter"
        - $ref: "#/components/parameters/Format"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of refunds, or all of them as CSV. Those of drills are listed only by sale.
          content:
            application/json: {schema: {$ref: "#/components/schemas/RefundList"}}
            text/csv: {schema: {type: string}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /admin/v1/refunds/{payment_id}/done:
    servers: *admin
    post:
      operationId: markRefunded
      tags: [Admin]
      summary: Take a refund off the list
      parameters:
        - {name: payment_id, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The refund, also when repeated.
          content: {application/json: {schema: {$ref: "#/components/schemas/Refund"}}}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /admin/v1/changes:
    servers: *admin
    get:
      operationId: listChanges
      tags: [Admin]
      summary: List what operators changed
      parameters:
        - $ref: "#/components/parameters/SaleFilter"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of changes, newest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/ChangeList"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /admin/v1/dead-letters:
    servers: *admin
    get:
      operationId: listDeadLetters
      tags: [Admin]
      summary: List the parked messages
      parameters:
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: The oldest ones, and how many there are.
          content: {application/json: {schema: {$ref: "#/components/schemas/DeadLetterList"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /admin/v1/dead-letters/replay:
    servers: *admin
    post:
      operationId: replayDeadLetters
      tags: [Admin]
      summary: Try parked messages again, or with no body all of them
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/DeadLetterIDs"}}}
      responses:
        "200":
          description: How many were sent again.
          content: {application/json: {schema: {$ref: "#/components/schemas/Replayed"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /admin/v1/dead-letters/discard:
    servers: *admin
    post:
      operationId: discardDeadLetters
      tags: [Admin]
      summary: Delete parked messages
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/DeadLetterIDs"}}}
      responses:
        "200":
          description: How many were deleted.
          content: {application/json: {schema: {$ref: "#/components/schemas/Discarded"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /admin/v1/servers:
    servers: *admin
    get:
      operationId: servers
      tags: [Admin]
      summary: Try the three servers
      responses:
        "200":
          description: Which of them this instance can reach.
          content: {application/json: {schema: {$ref: "#/components/schemas/Servers"}}}
        "401": {$ref: "#/components/responses/Unauthenticated"}

  /v1/shipments:
    servers: [{url: "http://127.0.0.1:8082", description: seckill-dispatch}]
    get:
      operationId: listShipments
      tags: [Dispatch]
      summary: List shipments
      parameters:
        - $ref: "#/components/parameters/SaleFilter"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of shipments.
          content: {application/json: {schema: {$ref: "#/components/schemas/ShipmentList"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /healthz:
    get:
      operationId: alive
      tags: [Health]
      summary: Ask whether the process is alive
      security: []
      responses:
        "200":
          description: It is.
          content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}
  /readyz:
    get:
      operationId: ready
      tags: [Health]
      summary: Ask whether it can serve
      security: []
      responses:
        "200":
          description: MySQL answers.
          content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}
        "503": {$ref: "#/components/responses/Unavailable"}

components:
  securitySchemes:
    buyer: {type: http, scheme: bearer, bearerFormat: JWT, description: "Its sub is the buyer, and exp is required."}
    admin: {type: http, scheme: bearer, description: SECKILL_ADMIN_TOKEN}
    signature: {type: apiKey, in: header, name: webhook-signature, description: A Standard Webhooks signature made with SECKILL_PAYMENT_SECRET.}

  parameters:
    Sale: {name: sale, in: path, required: true, schema: {$ref: "#/components/schemas/SaleID"}}
    Order: {name: id, in: path, required: true, schema: {type: string}}
    IfNoneMatch: {name: If-None-Match, in: header, schema: {type: string}}
    RequiredKey: {name: Idempotency-Key, in: header, required: true, schema: {$ref: "#/components/schemas/OpaqueID"}}
    DryRun: {name: dry_run, in: query, description: Answer without making the change., schema: {type: boolean}}
    SaleFilter: {name: sale, in: query, schema: {type: string}}
    Format: {name: format, in: query, schema: {type: string, enum: [json, csv], default: json}}
    Limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    Cursor: {name: cursor, in: query, description: The next_cursor of the page before., schema: {type: string}}

  headers:
    ETag: {required: true, description: "Weak, since it ignores server_time.", schema: {type: string, pattern: ^W/}}
    Cacheable: {required: true, schema: {type: string, const: "public, max-age=1"}}
    Private: {required: true, schema: {type: string, const: no-store}}
    RetryAfter: {required: true, description: Whole seconds., schema: {type: integer, minimum: 1}}

  responses:
    NotModified:
      description: The copy with that ETag is still right.
      headers: {ETag: {$ref: "#/components/headers/ETag"}, Cache-Control: {$ref: "#/components/headers/Cacheable"}}
    Invalid:
      description: invalid_request, which names the field.
      content: &problem {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Unauthenticated:
      description: unauthenticated
      content: *problem
    NotFound:
      description: sale_not_found, item_not_found, order_not_found or refund_not_found. Another buyer's order is not found.
      content: *problem
    Conflict:
      description: >
        For a purchase, the first that holds of limit_reached, too_many_lapsed, ended, paused, not_started, sold_out
        and not_enough_stock. Otherwise order_not_pending, payment_conflict, sale_exists or not_enough_stock.
      content: *problem
    TooLarge:
      description: too_large. The body is over 4 KiB, or 1 MiB on the admin API.
      content: *problem
    KeyReused:
      description: idempotency_key_reused, for another request.
      content: *problem
    RateLimited:
      description: rate_limited
      headers:
        Retry-After: {$ref: "#/components/headers/RetryAfter"}
        X-RateLimit-Limit: {required: true, schema: {type: integer}}
        X-RateLimit-Remaining: {required: true, schema: {type: integer}}
        X-RateLimit-Reset: {required: true, description: Unix seconds., schema: {type: integer}}
      content: *problem
    Unavailable:
      description: unavailable, within 5 s. The outcome may be unknown, so retry with the same key.
      headers: {Retry-After: {$ref: "#/components/headers/RetryAfter"}}
      content: *problem

  schemas:
    SaleID: {type: string, pattern: "^[a-z0-9_-]{1,64}$"}
    OpaqueID: {type: string, minLength: 1, maxLength: 255, description: "Up to 255 bytes, compared byte for byte."}
    Time: {type: string, format: date-time}
    Duration: {type: string, examples: [90s, 1h30m]}
    Money: {type: integer, format: int64, minimum: 0, description: "Minor units, such as cents."}
    Count: {type: integer, format: int64, minimum: 0}
    Cursor: {type: string, description: Absent on the last page.}
    Metadata: {type: object, maxProperties: 16, additionalProperties: {type: string}, description: Passed on to events and shipments.}
    OrderStatus: {type: string, enum: [pending, paid, cancelled, expired]}
    Level: {type: string, enum: [ip, buyer, sale]}
    RefundReason: {type: string, enum: [unknown_order, order_expired, order_cancelled, already_paid, amount_mismatch]}

    Problem:
      type: object
      description: RFC 9457. Programs should read code, and people detail.
      required: [title, status, code, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        code:
          type: string
          enum: [invalid_request, unauthenticated, sale_not_found, item_not_found, order_not_found, refund_not_found, route_not_found,
            method_not_allowed, limit_reached, too_many_lapsed, ended, paused, not_started, sold_out, not_enough_stock, order_not_pending,
            payment_conflict, sale_exists, too_large, idempotency_key_reused, rate_limited, unavailable]
        detail: {type: string}
        field: {type: string, description: With invalid_request., examples: ["items[0].price"]}
        orders: {type: array, items: {$ref: "#/components/schemas/Order"}, description: "With limit_reached, the buyer's orders."}
        may_return: {type: boolean, description: With sold_out. True while units are held.}
        level: {$ref: "#/components/schemas/Level"}

    Terms:
      type: object
      description: What an edit may change. Existing orders keep the terms that they were bought on.
      properties:
        name: &name {type: string, minLength: 1, maxLength: 255}
        starts_at: {$ref: "#/components/schemas/Time"}
        ends_at: &end {type: [string, "null"], format: date-time, description: null is never.}
        paused: &paused {type: boolean, description: "Stops purchases, not payments or expiry."}
        payment_window: &window {type: string, description: "1s to 168h. A new sale's default is 15m."}
        payment_grace: &grace {type: string, description: "How long expiry waits for a late payment. A new sale's default is 30s."}
        per_buyer_limit: &cap {type: integer, minimum: 1, maximum: 100, description: "Held and sold units. A new sale's default is 1."}
        max_lapsed_orders: &lapses {type: integer, minimum: 1, maximum: 1000000, description: "Expired or cancelled orders. A new sale's default is 3."}
        limits: &limits {type: array, maxItems: 12, items: {$ref: "#/components/schemas/RateLimit"}, description: "Not on the public API. A new sale's default is a rule at each level."}
    NewSale:
      type: object
      required: [id, currency, items]
      properties:
        id: {$ref: "#/components/schemas/SaleID"}
        currency: {type: string, pattern: "^[A-Za-z]{3}$", description: "An ISO 4217 code, or one that starts with X for a unit of your own."}
        drill: &drill {type: boolean, description: A drill is left out of the public list and never reaches the warehouse.}
        items: {type: array, minItems: 1, maxItems: 200, items: {$ref: "#/components/schemas/NewItem"}}
        name: *name
        starts_at: {$ref: "#/components/schemas/Time"}
        ends_at: *end
        paused: *paused
        payment_window: *window
        payment_grace: *grace
        per_buyer_limit: *cap
        max_lapsed_orders: *lapses
        limits: *limits
    NewItem:
      type: object
      required: [sku, price, stock]
      properties:
        sku: {$ref: "#/components/schemas/OpaqueID"}
        name: {type: string, maxLength: 255}
        price: {type: integer, format: int64, minimum: 0, maximum: 10000000000000, description: Minor units. An order at 0 is paid at once.}
        stock: {type: integer, format: int64, minimum: 0, maximum: 1000000000000}
    RateLimit:
      type: object
      required: [level, algorithm, limit, window]
      properties:
        level: {$ref: "#/components/schemas/Level"}
        algorithm: {type: string, enum: [fixed_window, sliding_log, sliding_counter, token_bucket, leaky_bucket]}
        limit: {type: integer, minimum: 1, maximum: 1000000000}
        window: {$ref: "#/components/schemas/Duration"}
        burst: {type: integer, description: "A token bucket's size, or a leaky bucket's queue. The default is limit."}
        route: {type: string, enum: [buy, orders], default: buy}
        shadow: {type: boolean, default: false, description: Count refusals without making them.}
    Sale:
      type: object
      required: [id, currency, drill, items, name, starts_at, paused, payment_window, payment_grace, per_buyer_limit, max_lapsed_orders, state, server_time]
      properties:
        id: {$ref: "#/components/schemas/SaleID"}
        currency: {type: string}
        drill: *drill
        items: {type: array, items: {$ref: "#/components/schemas/Item"}}
        name: *name
        starts_at: {$ref: "#/components/schemas/Time"}
        ends_at: {$ref: "#/components/schemas/Time"}
        paused: *paused
        payment_window: *window
        payment_grace: *grace
        per_buyer_limit: *cap
        max_lapsed_orders: *lapses
        limits: *limits
        state: {type: string, enum: [ended, paused, scheduled, open], description: The first of these that holds.}
        server_time: {$ref: "#/components/schemas/Time"}
    Item:
      type: object
      description: stock is always available + held + sold.
      required: [sku, name, price, stock, available, held, sold]
      properties:
        sku: {type: string}
        name: {type: string}
        price: {$ref: "#/components/schemas/Money"}
        stock: {$ref: "#/components/schemas/Count"}
        available: {$ref: "#/components/schemas/Count"}
        held: {$ref: "#/components/schemas/Count"}
        sold: {$ref: "#/components/schemas/Count"}
    SaleList:
      type: object
      required: [sales]
      properties:
        sales: {type: array, items: {$ref: "#/components/schemas/Sale"}}
    Restock:
      type: object
      required: [quantity]
      properties:
        sku: {type: string, description: The default is the only item.}
        quantity: {type: integer, format: int64, description: A negative one takes free units away.}
    Extension:
      type: object
      required: [by]
      properties:
        by: {$ref: "#/components/schemas/Duration"}

    Purchase:
      type: object
      properties:
        sku: {type: string, minLength: 1, description: The default is the only item.}
        quantity: {type: integer, minimum: 1, default: 1}
        metadata: {$ref: "#/components/schemas/Metadata"}
    Order:
      type: object
      required: [id, sale, sku, quantity, buyer, amount, currency, status, created_at, expires_at]
      properties:
        id: {type: string, examples: [spring-drop.1.bc8f0261e0359dc7]}
        sale: {$ref: "#/components/schemas/SaleID"}
        sku: {type: string}
        quantity: {$ref: "#/components/schemas/Count"}
        buyer: {type: string}
        amount: {$ref: "#/components/schemas/Money"}
        currency: {type: string}
        status: {$ref: "#/components/schemas/OrderStatus"}
        created_at: {$ref: "#/components/schemas/Time"}
        expires_at: {type: string, format: date-time, description: "The deadline, without the grace."}
        payment_id: {type: string}
        paid_at: {$ref: "#/components/schemas/Time"}
        metadata: {$ref: "#/components/schemas/Metadata"}
    OrderList:
      type: object
      required: [orders]
      properties:
        orders: {type: array, items: {$ref: "#/components/schemas/Order"}}
        next_cursor: {$ref: "#/components/schemas/Cursor"}

    Payment:
      type: object
      required: [payment_id, order_id, amount, currency]
      additionalProperties: true
      properties:
        payment_id: {$ref: "#/components/schemas/OpaqueID"}
        order_id: {$ref: "#/components/schemas/OpaqueID"}
        amount: {$ref: "#/components/schemas/Money"}
        currency: {type: string}
    PaymentResult:
      type: object
      required: [result]
      properties:
        result: {type: string, enum: [paid, refund_due]}
        reason: {$ref: "#/components/schemas/RefundReason"}
    Refund:
      type: object
      required: [payment_id, order_id, amount, currency, reason, received_at]
      properties:
        payment_id: {type: string}
        order_id: {type: string}
        amount: {$ref: "#/components/schemas/Money"}
        currency: {type: string}
        reason: {$ref: "#/components/schemas/RefundReason"}
        received_at: {$ref: "#/components/schemas/Time"}
    RefundList:
      type: object
      required: [refunds]
      properties:
        refunds: {type: array, items: {$ref: "#/components/schemas/Refund"}}
        next_cursor: {$ref: "#/components/schemas/Cursor"}

    Audit:
      type: object
      required: [ok, problems]
      properties:
        ok: {type: boolean}
        problems: {type: array, items: {$ref: "#/components/schemas/Finding"}}
    Finding:
      type: object
      required: [kind, detail]
      properties:
        kind: {type: string, enum: [counters, sequence, damaged_order, over_limit, repeated_key, unpaid_order, lost_payment, overdue]}
        detail: {type: string}
        order_id: {type: string}
    Change:
      type: object
      required: [id, at, action, content]
      properties:
        id: {$ref: "#/components/schemas/Count"}
        at: {$ref: "#/components/schemas/Time"}
        action: {type: string, examples: [sale.create]}
        sale: {$ref: "#/components/schemas/SaleID"}
        content: {type: object}
    ChangeList:
      type: object
      required: [changes]
      properties:
        changes: {type: array, items: {$ref: "#/components/schemas/Change"}}
        next_cursor: {$ref: "#/components/schemas/Cursor"}

    Live:
      type: object
      required: [funnel, last_minute, history, refused_addresses, refused_buyers]
      properties:
        funnel: {$ref: "#/components/schemas/Funnel"}
        last_minute: {$ref: "#/components/schemas/Funnel"}
        history: {type: array, items: {$ref: "#/components/schemas/StockPoint"}, description: The stock after each of the last 900 seconds in which anything happened.}
        refused_addresses: {type: array, items: {$ref: "#/components/schemas/Refused"}}
        refused_buyers: {type: array, items: {$ref: "#/components/schemas/Refused"}}
    Funnel:
      type: object
      description: Purchases with a valid token and body. Each that arrived may pass through_gate, and ends at one of the others.
      required: [arrived, refused_in_memory, limited_ip, limited_buyer, limited_sale, through_gate, refused_by_ledger, repeated, committed, failed]
      properties:
        arrived: {$ref: "#/components/schemas/Count"}
        refused_in_memory: {$ref: "#/components/schemas/Count"}
        limited_ip: {$ref: "#/components/schemas/Count"}
        limited_buyer: {$ref: "#/components/schemas/Count"}
        limited_sale: {$ref: "#/components/schemas/Count"}
        through_gate: {$ref: "#/components/schemas/Count"}
        refused_by_ledger: {$ref: "#/components/schemas/Count"}
        repeated: {$ref: "#/components/schemas/Count"}
        committed: {$ref: "#/components/schemas/Count"}
        failed: {$ref: "#/components/schemas/Count"}
    StockPoint:
      type: object
      required: [at, available, held, sold]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        available: {$ref: "#/components/schemas/Count"}
        held: {$ref: "#/components/schemas/Count"}
        sold: {$ref: "#/components/schemas/Count"}
    Refused:
      type: object
      required: [who, times]
      properties:
        who: {type: string}
        times: {type: integer, description: At least this many.}
    Servers:
      type: object
      required: [mysql, redis, rabbitmq]
      properties: {mysql: {type: boolean}, redis: {type: boolean}, rabbitmq: {type: boolean}}
    Health:
      type: object
      required: [status]
      properties: {status: {type: string, enum: [alive, ready]}}

    DeadLetter:
      type: object
      required: [id, queue, reason, parked_at, body]
      properties:
        id: {type: string}
        queue: {type: string}
        reason: {type: string}
        parked_at: {$ref: "#/components/schemas/Time"}
        body: {type: string, description: Its first 16 KiB.}
    DeadLetterList:
      type: object
      required: [dead_letters, total]
      properties:
        dead_letters: {type: array, items: {$ref: "#/components/schemas/DeadLetter"}}
        total: {$ref: "#/components/schemas/Count"}
    DeadLetterIDs:
      type: object
      properties: {ids: {type: array, minItems: 1, items: {type: string}}}
    Replayed: {type: object, required: [replayed], properties: {replayed: {$ref: "#/components/schemas/Count"}}}
    Discarded: {type: object, required: [discarded], properties: {discarded: {$ref: "#/components/schemas/Count"}}}
    EventsReplayed: {type: object, required: [events], properties: {events: {$ref: "#/components/schemas/Count"}}}

    Shipment:
      type: object
      required: [id, order_id, sale, sku, quantity, buyer, amount, currency, paid_at, created_at, delivery]
      properties:
        id: {type: string, description: The same after a replay.}
        order_id: {type: string}
        sale: {type: string}
        sku: {type: string}
        quantity: {$ref: "#/components/schemas/Count"}
        buyer: {type: string}
        amount: {$ref: "#/components/schemas/Money"}
        currency: {type: string}
        payment_id: {type: string}
        paid_at: {$ref: "#/components/schemas/Time"}
        metadata: {$ref: "#/components/schemas/Metadata"}
        drill: *drill
        created_at: {$ref: "#/components/schemas/Time"}
        delivery: {type: string, enum: [pending, delivered, parked, withheld], description: How its post to the warehouse stands.}
        failures: {$ref: "#/components/schemas/Count"}
        last_failure: {type: string}
    ShipmentList:
      type: object
      required: [shipments]
      properties:
        shipments: {type: array, items: {$ref: "#/components/schemas/Shipment"}}
        next_cursor: {$ref: "#/components/schemas/Cursor"}
