# SPDX-License-Identifier: GPL-2.0 OR MIT
openapi: 3.1.0
info:
  title: xrelay rooms
  version: "1"
  description: >
    Edgegap's relay sessions under /v1, Promul's calls under /session, and calls for the rooms
    of both under /api. An API secret sees only the rooms that were made with it; the admin's
    sees all. After 60 mistakes from an address, and then two a second, a mistake gets 429.
    A body over 64 KiB gets 413, which is not JSON. Paths ignore case.
security: [{secret: []}]
paths:
  /v1/relays/sessions:
    post:
      summary: Make a session, which is ready at once
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              description: Other members, such as filters and webhook_url, are ignored.
              required: [users]
              properties:
                users:
                  type: array
                  minItems: 1
                  maxItems: 100
                  items: {type: object, required: [ip], properties: {ip: {type: string}}}
                any_address: {type: boolean, description: Let its users come from any address}
      responses:
        "200": &session
          description: The session, with its users in the order given
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Session", required: [session_users]}
        "400": &edgegap-malformed
          description: The message says what to mend
          content: &edgegap-error
            application/json:
              schema: {type: object, required: [message], properties: {message: {type: string}}}
        "401": &edgegap-secret {description: The secret is missing or wrong, content: *edgegap-error}
        "429": &edgegap-limit {description: Try again in a second, content: *edgegap-error}
        "503": &edgegap-full {description: The relay or the quota is full, content: *edgegap-error}
    get:
      summary: The sessions, oldest first, 100 to a page
      parameters:
        - &page {name: page, in: query, schema: {type: integer, minimum: 1, default: 1}}
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                required: [sessions, total_count, pagination]
                properties:
                  sessions: {type: array, items: {$ref: "#/components/schemas/Session"}}
                  total_count: {type: integer}
                  pagination:
                    type: object
                    required: [number, next_page_number, previous_page_number, has_next,
                               has_previous, paginator]
                    properties:
                      number: {type: integer}
                      next_page_number: {type: [integer, "null"]}
                      previous_page_number: {type: [integer, "null"]}
                      has_next: {type: boolean}
                      has_previous: {type: boolean}
                      paginator: {type: object, properties: {num_pages: {type: integer}}}
        "400": *edgegap-malformed
        "401": *edgegap-secret
        "429": *edgegap-limit
  /v1/relays/sessions/{session_id}:
    get:
      summary: One session
      parameters:
        - &session-id {name: session_id, in: path, required: true, schema: {type: string}}
      responses:
        "200": *session
        "401": *edgegap-secret
        "404": &edgegap-unknown {description: There is no such thing, content: *edgegap-error}
        "429": *edgegap-limit
    delete:
      summary: Delete a session, which cuts its users off at once
      parameters: [*session-id]
      responses:
        "204": {description: It is gone}
        "401": *edgegap-secret
        "404": *edgegap-unknown
        "429": *edgegap-limit
  /v1/relays/sessions:authorize-user:
    post:
      summary: Add a user, with a new token even if its address is there already
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [session_id, user_ip]
              properties: {session_id: {type: string}, user_ip: {type: string}}
      responses:
        "200":
          description: The session, with just that user
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Session", required: [session_user]}
        "400": {description: "The body is wrong, or the session unknown", content: *edgegap-error}
        "401": *edgegap-secret
        "409": {description: The session has its 100 users, content: *edgegap-error}
        "429": *edgegap-limit
        "503": *edgegap-full
  /v1/relays/sessions:revoke-user:
    post:
      summary: Remove a user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [session_id, authorization_token]
              properties: {session_id: {type: string}, authorization_token: {type: integer}}
      responses:
        "200": *session
        "400": *edgegap-malformed
        "401": *edgegap-secret
        "404": *edgegap-unknown
        "429": *edgegap-limit
  /v1/ip:
    get:
      summary: The caller's address
      responses:
        "200":
          description: As the relay sees it
          content:
            application/json:
              schema: {type: object, required: [public_ip], properties: {public_ip: {type: string}}}
        "401": *edgegap-secret
        "429": *edgegap-limit
  /session/create:
    put:
      summary: Make a Promul room
      description: Without a secret, an address may make 30 at once and then one a second.
      security: [{}, {secret: []}]
      responses:
        "200": &code
          description: Where to connect, and with which code
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [joinCode, relayAddress, relayPort]
                properties:
                  joinCode: {type: string, pattern: "^[A-Z2-9]{10}$"}
                  relayAddress: {type: string}
                  relayPort: {type: integer}
        "401":
          description: The secret is wrong, or missing under --closed
          content: &problem
            application/problem+json:
              schema:
                type: object
                required: [type, title, status]
                properties: {type: {type: string}, title: {type: string}, status: {type: integer}}
        "429": &promul-limit {description: Try again in a second, content: *problem}
        "503": {description: "The relay, the quota or the rooms' ports are full", content: *problem}
  /session/join:
    put:
      summary: Look a code up. It reserves no seat, but gives a port to a room that lacks one
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [joinCode], properties: {joinCode: {type: string}}}
      responses:
        "200": *code
        "400": {description: The title says what to mend, content: *problem}
        "404": {description: No room has this code, content: *problem}
        "415": {description: The body is not declared as JSON, content: *problem}
        "429": *promul-limit
        "503": {description: "The room has no port yet, and none is free", content: *problem}
  /api/v1/rooms:
    get:
      summary: The rooms of both protocols, oldest first, 100 to a page
      parameters:
        - *page
        - {name: search, in: query, schema: {type: string}, description: "Part of a name, up to 63 bytes"}
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [total, page, pages, rooms]
                properties:
                  total: {type: integer}
                  page: {type: integer}
                  pages: {type: integer}
                  rooms: {type: array, items: {$ref: "#/components/schemas/Room"}}
        "400": &malformed
          description: The error says what to mend
          content: &error
            application/json:
              schema: {type: object, required: [error], properties: {error: {type: string}}}
        "401": &secret {description: The secret is missing or wrong, content: *error}
        "429": &limit {description: Try again in a second, content: *error}
  /api/v1/rooms/{name}:
    delete:
      summary: Close a room, by its session id or join code
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
      responses:
        "204": {description: It is gone}
        "401": *secret
        "404": &unknown {description: There is no such thing, content: *error}
        "429": *limit
  /api/v1/kick:
    post:
      summary: Remove a member. Without its host, a Promul room closes
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [room, member]
              properties: {room: {type: string}, member: {type: integer}}
      responses:
        "204": {description: It is gone}
        "400": *malformed
        "401": *secret
        "404": *unknown
        "429": *limit
components:
  securitySchemes:
    secret:
      type: apiKey
      in: header
      name: Authorization
      description: XRELAY_API_SECRET or XRELAY_ADMIN_SECRET, alone or after "token" or "Bearer"
  schemas:
    Token: {type: integer, minimum: 1, maximum: 4294967295}
    User:
      type: object
      additionalProperties: false
      required: [ip_address, latitude, longitude, authorization_token]
      properties:
        ip_address: {type: string}
        latitude: {const: 0}
        longitude: {const: 0}
        authorization_token: {$ref: "#/components/schemas/Token"}
    Port:
      type: object
      required: [port, protocol, link]
      properties: {port: {type: integer}, protocol: {const: UDP}, link: {type: string}}
    Session:
      type: object
      additionalProperties: false
      required: [session_id, authorization_token, status, ready, linked, error, relay, webhook_url]
      properties:
        session_id: {type: string, pattern: "^[0-9a-f]{12}-S$"}
        authorization_token: {$ref: "#/components/schemas/Token"}
        status: {const: Linked}
        ready: {const: true}
        linked: {const: true}
        error: {type: "null"}
        session_users: {type: array, items: {$ref: "#/components/schemas/User"}}
        session_user: {$ref: "#/components/schemas/User"}
        webhook_url: {type: "null"}
        relay:
          type: object
          description: Its address is of the first user's family, if the relay has one.
          required: [ip, host, ports]
          properties:
            ip: {type: string}
            host: {type: string}
            ports:
              type: object
              required: [server, client]
              additionalProperties: {$ref: "#/components/schemas/Port"}
    Room:
      type: object
      additionalProperties: false
      required: [name, protocol, port, age_seconds, idle_seconds, member_count, packets, bytes,
                 members]
      properties:
        name: {type: string}
        protocol: {enum: [edgegap, promul]}
        port: {type: [integer, "null"], description: The one that stands for it}
        age_seconds: {type: integer}
        idle_seconds: {type: integer}
        member_count: {type: integer}
        packets: {type: integer, description: Sent by its present members}
        bytes: {type: integer}
        members:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [id, role, address, port, silent_seconds, packets, bytes]
            properties:
              id: {type: integer, description: An Edgegap user's token or a Promul member's id}
              role: {enum: [host, player, invited]}
              address: {type: [string, "null"]}
              port: {type: [integer, "null"]}
              silent_seconds: {type: [integer, "null"]}
              packets: {type: integer}
              bytes: {type: integer}
