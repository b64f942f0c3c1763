# SPDX-License-Identifier: GPL-2.0 OR MIT
openapi: 3.1.0
info:
  title: xrelay backend
  version: "1"
  description: >
    Sessions for a matchmaker, updates for a game's two ends, and what the dashboard
    shows. The routes that relays and relay-xdp's readers use are in xrelay-backend(8).
    A body over 64 KiB gets 413, and headers over 8 KiB get 400; neither answer is JSON.
paths:
  /api/v1/sessions:
    post:
      summary: Make a session, with a ticket for each end
      description: Nothing is stored. Give each end its own ticket, and keep it from others.
      security: [{apiKey: []}, {adminSecret: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Order"}
      responses:
        "201":
          description: The session
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [session_id, expires_at, client_ticket, server_ticket]
                properties:
                  session_id: {$ref: "#/components/schemas/SessionId"}
                  expires_at: {type: integer, description: Unix seconds}
                  client_ticket: {$ref: "#/components/schemas/Ticket"}
                  server_ticket: {$ref: "#/components/schemas/Ticket"}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/NoSecret"}
        "429": {$ref: "#/components/responses/TooMany"}
  /api/v1/update:
    post:
      summary: An end's report, answered with its update
      description: >
        Both are sealed with a key from the end's ticket, and laid out in game_wire.h.
        A client must ask from the IPv4 address that it plays from, unless the session
        has a client_address.
      security: []
      requestBody:
        required: true
        content:
          application/octet-stream: {}
      responses:
        "200":
          description: The update
          content:
            application/octet-stream: {}
        "400": {$ref: "#/components/responses/Malformed"}
        "403":
          description: The ticket is not this fleet's, or the report not the ticket's
          content: &error
            application/json:
              schema: {$ref: "#/components/schemas/Error"}
        "410": {description: The ticket has expired, content: *error}
        "429": {$ref: "#/components/responses/TooMany"}
  /api/v1/history:
    get:
      summary: A labelled player's latest 2,000 slices, oldest first
      parameters:
        - {name: label, in: query, required: true, schema: {type: string}}
      responses:
        "200":
          description: Empty if the label is unknown, or its slices are too old
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [slices]
                properties:
                  slices: {type: array, items: {$ref: "#/components/schemas/Slice"}}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/NoSecret"}
        "403": {$ref: "#/components/responses/NotAdmin"}
        "429": {$ref: "#/components/responses/TooMany"}
  /api/v1/relays:
    get:
      summary: Every relay, by name
      responses:
        "200":
          description: The fleet, and this instance
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [ready, leader, redis, optimize_ms, relays]
                properties:
                  ready: {type: boolean}
                  leader: {type: boolean}
                  redis: {enum: ["off", connected, lost]}
                  optimize_ms: {type: integer}
                  relays: {type: array, items: {$ref: "#/components/schemas/Relay"}}
        "401": {$ref: "#/components/responses/NoSecret"}
        "403": {$ref: "#/components/responses/NotAdmin"}
        "429": {$ref: "#/components/responses/TooMany"}
  /api/v1/costs:
    get:
      summary: The cost of every link
      responses:
        "200":
          description: The latest matrix
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [relays, costs]
                properties:
                  relays: {type: array, items: {type: string}}
                  costs:
                    type: string
                    contentEncoding: base64
                    description: >
                      A byte of milliseconds for each pair, or 255 for no link. That of
                      relays i and j, with i above j, is at i(i-1)/2 + j.
        "401": {$ref: "#/components/responses/NoSecret"}
        "403": {$ref: "#/components/responses/NotAdmin"}
        "429": {$ref: "#/components/responses/TooMany"}
  /api/v1/routes:
    get:
      summary: The best routes between two relays, cheapest first
      parameters:
        - {name: from, in: query, required: true, schema: {type: string}}
        - {name: to, in: query, required: true, schema: {type: string}}
      responses:
        "200":
          description: Up to 16 routes
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [direct_ms, optimized, routes]
                properties:
                  direct_ms: {type: [integer, "null"], description: Null without a link}
                  optimized: {type: boolean, description: False if neither is a dest relay}
                  routes: {type: array, maxItems: 16, items: {$ref: "#/components/schemas/Route"}}
        "401": {$ref: "#/components/responses/NoSecret"}
        "403": {$ref: "#/components/responses/NotAdmin"}
        "404": {description: These are not two different relays, content: *error}
        "429": {$ref: "#/components/responses/TooMany"}
security: [{adminSecret: []}]
components:
  securitySchemes:
    apiKey: {type: http, scheme: bearer, description: XRELAY_API_KEY}
    adminSecret: {type: http, scheme: bearer, description: XRELAY_ADMIN_SECRET}
  responses:
    Malformed: {description: The error says what to mend, content: *error}
    NoSecret: {description: The secret is missing or wrong, content: *error}
    NotAdmin: {description: The API key is not enough, content: *error}
    TooMany: {description: A limit was passed. Try again in a second, content: *error}
  schemas:
    Error:
      type: object
      additionalProperties: false
      required: [error]
      properties:
        error: {type: string}
    SessionId: {type: string, pattern: "^[0-9a-f]{16}$"}
    Ticket: {type: string, pattern: "^[A-Za-z0-9_-]{1,512}$"}
    Order:
      type: object
      additionalProperties: false
      required: [server_address]
      properties:
        server_address:
          type: string
          pattern: "^([0-9]{1,3}\\.){3}[0-9]{1,3}:[0-9]{1,5}$"
          description: The game server's public address and port. 0.0.0.0 is the caller's address.
        client_address:
          type: [string, "null"]
          pattern: "^([0-9]{1,3}\\.){3}[0-9]{1,3}$"
          description: Needed only if the client's reports come from another address than its packets.
        label:
          type: [string, "null"]
          minLength: 1
          maxLength: 128
          description: Up to 128 bytes. The client's slices are kept under it; without one, they are not.
        relays_only:
          type: [boolean, "null"]
          default: false
          description: Never go direct, and tell neither end the other's address.
        lifetime_seconds: {type: [integer, "null"], minimum: 1, maximum: 604800, default: 14400}
        kbps_up: &kbps {type: [integer, "null"], minimum: 1, maximum: 10000000, default: 1024}
        kbps_down: *kbps
        client_location: {$ref: "#/components/schemas/Location"}
        server_location: {$ref: "#/components/schemas/Location"}
        server_relays:
          type: [array, "null"]
          minItems: 1
          maxItems: 8
          items: {type: string}
          description: The relays beside the server. Others serve while none of these is online.
    Location:
      type: [object, "null"]
      description: Picks the nearest relays. Give it if the fleet has more than an end pings.
      additionalProperties: false
      required: [latitude, longitude]
      properties:
        latitude: {type: number, minimum: -90, maximum: 90}
        longitude: {type: number, minimum: -180, maximum: 180}
    Relay:
      type: object
      additionalProperties: false
      required: [name, address, status, dest, version, silent_seconds, sessions,
                 packets_per_second, received_kbps, sent_kbps, drops]
      properties:
        name: {type: string}
        address: {type: string}
        status: {enum: [online, shutting down, offline]}
        dest: {type: boolean}
        version: {type: string}
        silent_seconds: {type: [integer, "null"], description: Null if it was never heard}
        sessions: {type: integer}
        packets_per_second: {type: integer, description: Received}
        received_kbps: {type: integer}
        sent_kbps: {type: integer}
        drops:
          type: object
          description: Totals by reason, for those that are not zero
          additionalProperties: {type: integer}
    Route:
      type: object
      additionalProperties: false
      required: [relays, cost_ms, saves_ms, price]
      properties:
        relays: {type: array, minItems: 2, maxItems: 5, items: {type: string}}
        cost_ms: {type: integer}
        saves_ms: {type: [integer, "null"], description: "Against the direct link, if there is one"}
        price: {type: integer, description: The sum of its relays' prices}
    Path:
      type: [object, "null"]
      description: What the client measured before this update. Null if it is dead or unused.
      additionalProperties: false
      required: [rtt_ms, jitter_ms, loss_percent]
      properties:
        rtt_ms: {type: number}
        jitter_ms: {type: number}
        loss_percent: {type: number}
    Slice:
      type: object
      additionalProperties: false
      required: [time_ms, session_id, update, reason, route, foreseen_ms, direct, relayed]
      properties:
        time_ms: {type: integer, description: Unix milliseconds}
        session_id: {$ref: "#/components/schemas/SessionId"}
        update: {enum: [direct, route, continue]}
        route: {type: array, maxItems: 5, items: {type: string}, description: From now on}
        foreseen_ms: {type: [integer, "null"], description: The route's cost}
        direct: {$ref: "#/components/schemas/Path"}
        relayed: {$ref: "#/components/schemas/Path"}
        reason:
          oneOf:
            - {const: measuring, description: The client has measured no relay yet}
            - {const: steady, description: The route is still good}
            - {const: direct_is_good, description: No route is worth leaving the direct path}
            - {const: faster, description: The route is at least 10 ms faster than direct}
            - {const: direct_loses, description: "The direct path loses packets, or is dead"}
            - {const: relays_only, description: The session insists on relays}
            - {const: better_route, description: Another route is over 10 ms better}
            - {const: direct_is_faster, description: The direct path has proved faster}
            - {const: route_failed, description: The client's route stopped working}
            - {const: route_loses, description: The route loses over 5% more than direct}
            - {const: relay_draining, description: A relay of the route is shutting down}
            - {const: relay_offline, description: "A relay of the route is offline, or removed"}
            - {const: link_lost, description: A link of the route is no longer usable}
            - {const: new_address, description: The client's address has changed}
            - {const: no_alternative, description: "The route should be left, but nothing is better"}
            - {const: no_server_report, description: The server has not reported for a minute}
            - {const: no_route, description: No route joins the relays that the two ends reach}
