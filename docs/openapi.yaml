openapi: 3.1.0
info:
  title: mess-relay
  version: "1"
  description: The REST API of one tenant, and the routes that manage tenants. See api.md for roles, paging, waiting and errors. Fields may be added to any answer.
servers:
  - url: "{daemon}/api/v1/exchanges/{tenant}"
    variables:
      daemon: {default: "http://127.0.0.1:6377"}
      tenant: {default: "-", description: A tenant's name. "-" is the token's own.}
security: [{token: []}]

paths:
  /requests:
    get:
      summary: List requests
      parameters: &listing
        - {name: status, in: query, description: Statuses with commas between., schema: {type: string}, example: "pending,claimed"}
        - {name: set, in: query, schema: {enum: [open, finished, active, undelivered]}, example: open}
        - {name: executor, in: query, schema: {type: string}}
        - {name: text, in: query, description: Words that the thread must hold., schema: {type: string}, example: door}
        - {name: notes, in: query, description: Include notes., schema: {type: boolean}, example: false}
        - {name: by_change, in: query, description: "Latest change first, as /requests always is.", schema: {type: boolean}, example: true}
        - &since {name: since, in: query, schema: {type: string, format: date-time}, example: "2020-01-31T08:00:00Z"}
        - &cursor {name: cursor, in: query, description: The last page's next., schema: {type: string}}
        - &limit {name: limit, in: query, schema: {type: integer, maximum: 200}, example: 2}
        - &wait {name: wait, in: query, description: Seconds to wait while there is nothing to tell., schema: {type: number, maximum: 43200}, example: 0}
      responses:
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/Summaries"}}}}
        default: &error {$ref: "#/components/responses/Error"}
    post:
      summary: Make a request
      parameters: [&key {name: Idempotency-Key, in: header, description: Makes the call safe to repeat for a day., schema: {type: string, maxLength: 256}}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              description: Any other field of a MESS request is kept too.
              required: [intent]
              properties: {intent: {type: string}, context: {type: array}, priority: {$ref: "#/components/schemas/Priority"}, response_hint: {type: array}}
            example: {intent: "Is the door shut?", priority: elevated, response_hint: [image]}
      responses:
        "201": &acknowledged {description: Stored., content: {application/json: {schema: {$ref: "#/components/schemas/Acknowledgement"}}}}
        default: *error
  /requests/{ref}:
    parameters: [&ref {name: ref, in: path, required: true, description: "A ref, your own id for the request, or last.", schema: {type: string}}]
    get:
      summary: Get a request with its messages
      parameters: [*wait, {name: seen, in: query, description: The revision that a wait goes past. By default the present one., schema: {type: integer}, example: 1}]
      responses:
        "200": {description: The request., content: {application/json: {schema: {$ref: "#/components/schemas/Conversation"}}}}
        default: *error
    patch:
      summary: Send a request a status or a message
      parameters: [*key]
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {status: {type: string}, message: {type: string}, mess: {$ref: "#/components/schemas/Objects"}}}
            example: {status: completed, mess: [{response: {content: [It is shut]}}]}
      responses: {"200": *acknowledged, default: *error}
  /requests/{ref}/attachments/{name}: &attachment
    parameters: [*ref, {name: name, in: path, required: true, schema: {type: string}}]
    get:
      summary: Download an attachment
      parameters: [{name: preview, in: query, description: Get the platform's thumbnail instead., schema: {type: boolean}, example: false}]
      responses: {"200": &bytes {description: The bytes., content: {application/octet-stream: {}}}, default: *error}
  /capabilities:
    get:
      summary: List capabilities
      parameters: [{name: tag, in: query, schema: {type: string}, example: security}]
      responses:
        "200":
          description: The capabilities.
          content: {application/json: {schema: {type: object, required: [capabilities], properties: {capabilities: {$ref: "#/components/schemas/Capabilities"}}}}}
        default: *error
  /register:
    post:
      summary: Add an executor, and give it a token
      description: For an admin.
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Profile", required: [executor_id], properties: {executor_id: {type: string}}}
            example: {executor_id: mower, display_name: Mower, capabilities: [mow]}
      responses:
        "201":
          description: Registered.
          content:
            application/json:
              schema: {type: object, required: [executor_id, api_key, message], properties: {executor_id: {type: string}, api_key: {$ref: "#/components/schemas/Secret"}, message: {type: string}}}
        default: *error
  /executors:
    get:
      summary: List executors
      responses:
        "200":
          description: The executors.
          content: {application/json: {schema: {type: object, required: [executors], properties: {executors: {type: array, items: {$ref: "#/components/schemas/Executor"}}}}}}
        default: *error
  /executors/{id}:
    patch:
      summary: Change an executor's profile
      description: For that executor, or an admin.
      parameters: [&id {name: id, in: path, required: true, schema: {type: string}}]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Profile"}, example: {capabilities: [vacuum, mop]}}}}
      responses:
        "200":
          description: Changed.
          content: {application/json: {schema: {type: object, required: [executor_id, updated], properties: {executor_id: {type: string}, updated: {const: true}}}}}
        default: *error
  /import:
    post:
      summary: Import a thread's files
      description: For an admin. The body may also be the YAML itself.
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ThreadFiles"}
            example:
              content: &file |
                {ref: 2020-01-31-001, requestor: house, status: pending, created: "2020-01-31T08:00:00Z", intent: Feed the cat}
                ---
                {from: house, received: "2020-01-31T08:00:00Z", MESS: [{request: {intent: Feed the cat}}]}
      responses:
        "201":
          description: Imported.
          content: {application/json: {schema: {$ref: "#/components/schemas/Imported", required: [imported], properties: {imported: {type: integer}}}}}
        default: *error
  /export/{ref}:
    get:
      summary: Export a thread's files
      parameters: [*ref, {name: format, in: query, description: "v1 gives content, and v2 files.", schema: {enum: [v1, v2], default: v2}, example: v2}]
      responses:
        "200": {description: The files., content: {application/json: {schema: {$ref: "#/components/schemas/ThreadFiles", required: [ref, format]}}}}
        default: *error

  /messages:
    post:
      summary: Send a MESS message, as YAML or JSON
      parameters:
        - *key
        - {name: host, in: query, schema: &workplace {type: string, description: "Shown after the agent's name, to tell a coding agent's conversations apart."}}
        - {name: project, in: query, schema: *workplace}
        - {name: conversation, in: query, schema: *workplace}
        - &abridge {name: abridge, in: query, description: "Cut each thread down to where it stands, with so many of its latest answers and attachments.", schema: {type: integer}, example: 5}
      requestBody:
        content:
          application/json:
            schema: {type: [array, object]}
            example: [{query: {type: status}}, {cancel: {re: 2026-01-31-001, reason: No longer needed}}]
      responses:
        "200": {description: What it did., content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}}
        default: *error
  /threads:
    get:
      summary: List threads, newest first
      parameters: *listing
      responses:
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/Page"}}}}
        default: *error
  /threads/{ref}:
    get:
      summary: Get a thread
      parameters: [*ref]
      responses: &view
        "200": {description: The thread., content: {application/json: {schema: {$ref: "#/components/schemas/View"}}}}
        default: *error
  /threads/{ref}/read:
    post:
      summary: Get a thread and take it off the unread list
      description: A read-only token gets the thread, and changes nothing.
      parameters: [*ref]
      responses: *view
  /threads/{ref}/actions:
    post:
      summary: Claim, answer or otherwise act as a person
      parameters: [*ref, *key]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [action]
              properties:
                action: {enum: [claim, done, answer, ask, decline, release, failed, option, "yes", "no", goahead, progress, hold, eta, reply, allow, allow_rule, deny, fill, approve, reject, withdraw, refuse]}
                values: {type: object, description: "With fill: the form's values, by name or label. Good ones are kept even if others are wrong, and the notice names those."}
                round: {type: integer, description: "With approve: the round in which the request was read. Required if the tenant had held it."}
                option: {type: integer, description: Counted from 0.}
                text: {type: string}
                files: {type: array, items: {$ref: "#/components/schemas/Attachment"}}
                location: {type: object, required: [lat, lng], properties: {lat: {type: number}, lng: {type: number}, accuracy: {type: number}}}
            example: {action: done, text: It is shut}
      responses:
        "200":
          description: The thread, and what to tell the person.
          content: {application/json: {schema: {$ref: "#/components/schemas/View", required: [notice], properties: {notice: {type: string}}}}}
        default: *error
  /threads/{ref}/attachments/{name}: *attachment
  /uploads:
    post:
      summary: Store a file for a later action
      parameters: [&name {name: name, in: query, description: The file's name., schema: {type: string}, example: note.txt}]
      requestBody: {content: {application/octet-stream: {example: The key is under the mat.}}}
      responses:
        "200": {description: Stored., content: {application/json: {schema: {$ref: "#/components/schemas/Attachment"}}}}
        default: *error
  /wait:
    post:
      summary: Wait for a change
      parameters: [*abridge]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                ref: {type: string, description: "Without one, any of the caller's own threads."}
                seen: {type: object, description: The revision last seen of each ref., additionalProperties: {type: integer}}
                for_answer: {type: boolean, description: Go on through changes that bring no response.}
                timeout_seconds: {type: number, default: 50, maximum: 43200}
            example: {ref: 2026-01-31-001, timeout_seconds: 0}
      responses:
        "200":
          description: What has changed.
          content: {application/json: {schema: {$ref: "#/components/schemas/Page", required: [timed_out], properties: {timed_out: {type: boolean}}}}}
        default: *error
  /events:
    get:
      summary: Follow changes as server-sent events
      parameters:
        - {name: Last-Event-ID, in: header, description: The last id of an earlier stream. The threads that have changed since then come first., schema: {type: string}}
      responses:
        "200": {description: "A change event, with ref, status and revision, for each change. An error event ends it.", content: {text/event-stream: {}}}
        default: *error
  /catalog:
    get:
      summary: List capabilities and executors
      responses:
        "200": {description: The catalog., content: {application/json: {schema: {$ref: "#/components/schemas/Catalog"}}}}
        default: *error
  /health:
    get:
      summary: Check destinations and mirrors
      responses:
        "200": {description: "Who is calling, and what does not work.", content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}}
        default: *error
  /notes:
    post:
      summary: Tell people something that is no task
      parameters: [*key]
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [text], properties: {text: {type: string, maxLength: 4096}, unframed: {type: boolean, description: An ordinary message in place of a card.}, in_reply_to: {type: string}, webhook: {type: string, description: A URL that gets the note alone.}, host: *workplace, project: *workplace, conversation: *workplace}}
            example: {text: Thank you!, in_reply_to: 2026-01-31-001}
      responses: *view
  /prompts:
    post:
      summary: Put a coding agent's prompt to people, and wait for the decision
      description: The card is withdrawn about two seconds after the call ends. A call with the same key takes the prompt up again.
      parameters: [*key]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [kind, title]
              properties:
                kind: {enum: [permission, plan, question, stopped, waiting]}
                host: *workplace
                project: *workplace
                conversation: *workplace
                title: {type: string, description: "It may show on a lock screen, so leave the command out."}
                code: {type: string, description: The exact command or diff.}
                language: {type: string}
                text: {type: string, description: "Markdown, such as a plan or an agent's last words."}
                folder: {type: string}
                reason: {type: string}
                rule: {type: string, description: What may also be allowed for the rest of the conversation.}
                questions:
                  type: array
                  items: {type: object, required: [text], properties: {text: {type: string}, options: {type: array, items: {type: string}}, multiple: {type: boolean}}}
                after_seconds: {type: integer, description: "How long to wait before asking, unless the user is away."}
                only_away: {type: boolean, description: End undecided as soon as the user is not away.}
                timeout_seconds: {type: number, default: 50, maximum: 43200}
            example: {kind: permission, title: Run a command, code: make deploy, timeout_seconds: 0}
      responses:
        "200":
          description: The decision. text has the person's words, and answers one entry for each question.
          content:
            application/json:
              schema:
                type: object
                required: [outcome]
                properties:
                  outcome: {enum: [undecided, allowed, allowed_by_rule, denied, answered]}
                  by: {$ref: "#/components/schemas/Actor"}
                  text: {type: string}
                  answers: {type: array, items: {type: string}}
        default: *error
  /away:
    get:
      summary: Say whether the user is away, and who answers prompts
      responses: &away
        "200":
          description: yours is set for a caller who may see prompts, and say where the user is.
          content: {application/json: {schema: {type: object, required: [away, answered_by, yours], properties: {away: {type: boolean}, answered_by: {type: array, items: {type: string}}, yours: {type: boolean}}}}}
        default: *error
    put:
      summary: Say that the user is away, or back
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {away: {type: boolean}}}
            example: {away: false}
      responses: *away
  /link-codes:
    post:
      summary: Make a code that shows which chat account is the caller's
      description: It replaces the last one, works once for ten minutes, and grants nothing by itself.
      responses: &linkCode
        "200":
          description: The code, with the account once it has been sent. Empty once it has expired or been replaced.
          content:
            application/json:
              schema:
                type: object
                properties:
                  code: {type: string}
                  expires: {type: string, format: date-time}
                  account: {type: object, properties: {platform: {type: string}, connection: {type: string}, user: {type: string}, name: {type: string}}}
        default: *error
  /link-codes/wait:
    post:
      summary: Wait until the code is sent to the bot
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [code], properties: {code: {type: string}, timeout_seconds: {type: number, default: 50, maximum: 43200}}}
            example: {code: K7QD-M2XA, timeout_seconds: 0}
      responses: *linkCode
  /deliveries:
    get:
      summary: List the cards that have not arrived
      responses: &dispatches
        "200":
          description: How far the cards have got.
          content:
            application/json:
              schema: {type: object, required: [threads], properties: {threads: {type: array, items: {$ref: "#/components/schemas/Dispatch"}}, more: {type: boolean}}}
        default: *error
  /cancel:
    post:
      summary: Cancel an agent's open requests and unsent notes
      description: For an admin, or for that agent. What has not been posted never is.
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [agent], properties: {agent: {type: string}, reason: {type: string}}}
            example: {agent: crawler, reason: It was stuck in a loop}
      responses:
        "200":
          description: How many were cancelled.
          content: {application/json: {schema: {type: object, required: [agent, requests, notes], properties: {agent: {type: string}, requests: {type: integer}, notes: {type: integer}}}}}
        default: *error
  /threads/{ref}/deliveries:
    parameters: [*ref]
    get:
      summary: Say how far a thread's cards have got
      responses: *dispatches
    post:
      summary: Retry a failed card, or settle an uncertain one
      description: arrived and missing are for an admin. link, with arrived, is the card's link in the chat.
      parameters: [*key]
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [as], properties: {as: {enum: [retry, arrived, missing]}, destination: {type: string}, link: {type: string}}}
            example: {as: retry}
      responses:
        "200": {description: Settled., content: {application/json: {schema: {$ref: "#/components/schemas/Dispatch"}}}}
        "400": {description: No card is in the state that this mends., content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
        default: *error
  /threads/{ref}/erase:
    parameters: [*ref]
    post:
      summary: Erase the words and files of a message or a thread
      description: For an admin. In a message's ref, write the slash as %2F.
      responses:
        "200": {description: Erased., content: {application/json: {schema: {type: object, required: [ref, status, unreached], properties: {ref: {type: string}, status: {type: string}, unreached: {type: array, items: {type: string}}}}}}}
        default: *error

  /mail/agents:
    get:
      summary: List agents by name
      parameters: &offsets
        - {name: limit, in: query, schema: {type: integer, maximum: 50}, example: 2}
        - {name: offset, in: query, schema: {type: integer}, example: 0}
      responses:
        "200": {description: A page., content: {application/json: {schema: {type: object, required: [rows], properties: {rows: {type: array, items: {$ref: "#/components/schemas/Agent"}}, more: {type: boolean}, unread: {type: boolean}}}}}}
        default: *error
  /mail/agents/{agent}:
    parameters: [{name: agent, in: path, required: true, schema: {type: string}}]
    get:
      summary: Get an agent
      responses: &agent
        "200": {description: The agent., content: {application/json: {schema: {$ref: "#/components/schemas/Agent"}}}}
        default: *error
  /mail/agents/{agent}/key:
    parameters: [{name: agent, in: path, required: true, schema: {type: string}}]
    post:
      summary: Give an agent a new key
      description: For admins. The old key stops working, and connections that act as the agent must register again.
      responses:
        "200": {description: "The key, which cannot be had again.", content: {application/json: {schema: {type: object, required: [name, key], properties: {name: {type: string}, key: {type: string}}}}}}
        default: *error
  /mail/register:
    post:
      summary: Make the connection act as an agent
      description: The header Mess-Connection tells apart the connections of one token, and is needed for any name but the token's own. An empty body returns the present agent.
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {name: {type: string}, bio: {type: string}, key: {type: string}}}
            example: {name: reviewer, bio: Reads diffs}
      responses: *agent
  /mail/unregister:
    post:
      summary: Remove an agent
      description: An admin needs no key.
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {name: {type: string}, key: {type: string}}}
            example: {name: reviewer}
      responses: *agent
  /mail/status:
    post:
      summary: Set the agent's status
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {text: {type: string}}}
            example: {text: Reviewing}
      responses: *agent
  /mail/messages:
    post:
      summary: Write to an agent, or post in a room
      parameters: [*key]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                to: {type: string}
                room: {type: string}
                body: {type: string}
                in_reply_to: {type: string}
                question: {type: boolean, description: A repeat counts as the first until its answer has been read.}
            example: {room: ops, body: Deploying}
      responses:
        "200": {description: Stored., content: {application/json: {schema: {$ref: "#/components/schemas/Mail", properties: {repeated: {type: boolean}, mentioned: {$ref: "#/components/schemas/Texts"}}}}}}
        default: *error
  /mail/query:
    post:
      summary: Read the inbox, a conversation or a room, or search
      description: The first of ids, search, with and room that is given decides. With none it is the inbox.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                ids: {$ref: "#/components/schemas/Texts"}
                search: {type: object, properties: {text: {type: string}, room: {type: string}, from: {type: string}, since: {type: string}, until: {type: string}}}
                with: {type: string}
                room: {type: string}
                unread_only: {type: boolean}
                limit: {type: integer, maximum: 50}
                offset: {type: integer}
            example: {search: {text: "", since: 2h}}
      responses:
        "200": {description: A page., content: {application/json: {schema: {type: object, required: [rows], properties: {rows: {type: array, items: {$ref: "#/components/schemas/Mail"}}, more: {type: boolean}, unread: {type: boolean}}}}}}
        default: *error
  /mail/read:
    post:
      summary: Mark messages as read
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {ids: {$ref: "#/components/schemas/Texts"}}}
            example: {ids: []}
      responses:
        "200": {description: Marked., content: {application/json: {schema: {type: object}}}}
        default: *error
  /mail/wait:
    post:
      summary: Wait for unread mail, or for a reply
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {agent: {type: string}, reply_to: {type: string}, timeout_seconds: {type: number, maximum: 43200}}}
            example: {timeout_seconds: 0}
      responses:
        "200": {description: Empty after a timeout., content: {application/json: {schema: {type: object, properties: {unread: {type: string}, reply: {$ref: "#/components/schemas/Mail"}}}}}}
        default: *error
  /mail/rooms:
    get:
      summary: List rooms by name
      parameters: *offsets
      responses:
        "200": {description: A page., content: {application/json: {schema: {type: object, required: [rows], properties: {rows: {type: array, items: {$ref: "#/components/schemas/Room"}}, more: {type: boolean}, unread: {type: boolean}}}}}}
        default: *error
  /mail/membership:
    post:
      summary: Join or leave a room
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [room], properties: {room: {type: string}, member: {type: boolean, default: true}}}
            example: {room: ops}
      responses:
        "200": {description: The room., content: {application/json: {schema: {$ref: "#/components/schemas/Room"}}}}
        default: *error

  /tokens:
    get:
      summary: List tokens
      description: For an admin.
      responses: &tokens
        "200":
          description: The tokens.
          content: {application/json: {schema: {type: object, required: [tokens], properties: {tokens: {type: array, items: {$ref: "#/components/schemas/Token"}}}}}}
        default: *error
    post:
      summary: Create a token
      description: For an admin.
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [name], properties: {name: {type: string}, role: {$ref: "#/components/schemas/Role"}, read_only: {type: boolean}, expires_in: {type: string}}}
            example: {name: laptop, role: agent, expires_in: 30d}
      responses:
        "201":
          description: The token, this once.
          content: {application/json: {schema: {$ref: "#/components/schemas/Token", required: [token], properties: {token: {$ref: "#/components/schemas/Secret"}}}}}
        default: *error
  /tokens/{id}:
    delete:
      summary: Revoke a token, or all with a name
      description: For an admin.
      parameters: [*id]
      responses: *tokens
  /journal:
    get:
      summary: List writes and refusals, newest first
      description: For an admin.
      parameters:
        - {name: actor, in: query, schema: {type: string}}
        - {name: target, in: query, description: A whole ref or a token's ID., schema: {type: string}}
        - {name: refused, in: query, description: Only refusals., schema: {type: boolean}, example: false}
        - *since
        - *cursor
        - *limit
      responses:
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/Journal"}}}}
        default: *error
  /figures:
    get:
      summary: Count requests by agent, and time answers by person
      description: For an admin. At most the newest 5,000 requests of the period are counted.
      parameters:
        - {name: days, in: query, description: "Today and the days before it, in the tenant's time zone.", schema: {type: integer, minimum: 1, maximum: 90, default: 30}, example: 7}
      responses:
        "200": {description: The figures., content: {application/json: {schema: {$ref: "#/components/schemas/Figures"}}}}
        default: *error
  /route:
    get:
      summary: Explain where a request would go
      description: For an admin. It sends nothing.
      parameters:
        - {name: agent, in: query, schema: {type: string}, example: house}
        - {name: priority, in: query, schema: {$ref: "#/components/schemas/Priority"}, example: urgent}
        - {name: requires, in: query, description: A capability. Repeat it for more., schema: {type: string}, example: camera}
        - {name: at, in: query, description: Now unless given., schema: {type: string, format: date-time}}
      responses:
        "200":
          description: What `mess-relay route --json` prints.
          content:
            application/json:
              schema:
                type: object
                required: [request, timezone, route, cards]
                properties:
                  request: {type: object}
                  timezone: {type: string}
                  route: {type: integer, description: Counts from 1. It is 0 if none matches.}
                  cards: {type: array, items: {type: object, required: [destination, step, at, why]}}
                  skipped: {type: array, items: {type: object, required: [name, why]}}
        default: *error
  /signin-links:
    post:
      summary: Make a link that signs a browser in to the web inbox
      description: For an admin. lan and lan_address are for the local owner alone.
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {ref: {type: string}, approves: {type: boolean}, console: {type: boolean}, lan: {type: boolean}, lan_address: {type: string}}}
            example: {ref: 2026-01-31-001}
      responses:
        "200":
          description: A link that works once.
          content:
            application/json:
              schema:
                type: object
                required: [url, expires, reach, as, days]
                properties: {url: {type: string}, expires: &time {type: string, format: date-time}, reach: {enum: [local, lan, public]}, as: {$ref: "#/components/schemas/Actor"}, days: {type: integer}}
        default: *error
  /archive:
    get:
      summary: Export a zip or a thread file
      parameters:
        - {name: ref, in: query, description: "Without one, an admin gets every thread.", schema: {type: string}, example: 2026-01-31-001}
        - {name: format, in: query, description: A thread file in place of a zip., schema: {const: file}, example: file}
      responses: {"200": *bytes, default: *error}
    post:
      summary: Import a zip or a thread file
      description: For an admin.
      parameters: [*name]
      requestBody: {content: {application/octet-stream: {example: *file}}}
      responses:
        "200": {description: Imported., content: {application/json: {schema: {$ref: "#/components/schemas/Imported"}}}}
        default: *error
  /settings:
    get:
      summary: Get the settings, without their secrets
      description: For an admin.
      responses:
        "200": &settingsView {description: The settings., content: {application/json: {schema: {$ref: "#/components/schemas/Settings"}}}}
        default: *error
    put:
      summary: Replace the settings of a stored tenant
      description: For an admin. A mask keeps its secret. Each line of an invalid error is a key's path, a colon and the fix.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [version, settings]
              properties:
                version: {type: integer, description: "That of the settings that were read. If they have changed since, the code is ambiguous."}
                settings: {type: [object, string], description: "All of them, as they were read or as YAML."}
            example: {version: 1, settings: {timezone: Europe/Lisbon}}
      responses: {"200": *settingsView, default: *error}
  /everything:
    get:
      summary: Export all that the tenant has, as a zip
      description: For an admin, also while the tenant is suspended.
      responses: {"200": *bytes, default: *error}
  /delete:
    post:
      summary: Delete the tenant, and erase its data
      description: For an admin of a stored tenant.
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [confirm], properties: {confirm: {type: string, description: The tenant's name.}}}
            example: {confirm: lab}
      responses:
        "200": &deleted {description: Deleted., content: {application/json: {schema: {type: object, required: [deleted], properties: {deleted: {type: string}}}}}}
        default: *error
  /tenants:
    servers: &daemon
      - url: "{daemon}/api/v1"
        variables: {daemon: {default: "http://127.0.0.1:6377"}}
    get:
      summary: List tenants
      description: For the owner's token.
      responses:
        "200":
          description: Those of the config file, and then the stored ones.
          content: {application/json: {schema: {type: object, required: [tenants], properties: {tenants: {type: array, items: {$ref: "#/components/schemas/Tenant"}}}}}}
        default: *error
    post:
      summary: Create a tenant
      description: For the owner's token.
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [name], properties: {name: {type: string}, settings: &settings {type: string, description: "YAML or JSON with the keys of a tenant in the config file."}}}
            example: {name: vacuum}
      responses:
        "201": &tenant {description: The tenant., content: {application/json: {schema: {$ref: "#/components/schemas/Tenant"}}}}
        default: *error
  /tenants/{id}:
    servers: *daemon
    put:
      summary: Replace a stored tenant's settings
      description: For the owner's token.
      parameters: [*id]
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [settings], properties: {settings: *settings}}
            example: {settings: "timezone: Europe/Lisbon"}
      responses: {"200": *tenant, default: *error}
    delete:
      summary: Delete a stored tenant, and erase its data
      description: For the owner's token.
      parameters: [*id]
      responses: {"200": *deleted, default: *error}
  /tenants/{id}/limits:
    servers: *daemon
    post:
      summary: Change a stored tenant's quotas
      description: For the owner's token.
      parameters: [*id]
      requestBody:
        content:
          application/json:
            schema: {type: object, required: [limits], properties: {limits: {type: object, description: Some keys of limits in the config file.}}}
            example: {limits: {storage: 2GiB}}
      responses: {"200": *tenant, default: *error}
  /tenants/{id}/suspension:
    servers: *daemon
    put:
      summary: Suspend a stored tenant
      description: For the owner's token.
      parameters: [*id]
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {reason: {type: string, description: Told to its callers.}}}
            example: {reason: unpaid since March}
      responses: {"200": *tenant, default: *error}
    delete:
      summary: End a suspension
      description: For the owner's token.
      parameters: [*id]
      responses: {"200": *tenant, default: *error}
  /invites:
    servers: *daemon
    get:
      summary: List the unused invites
      description: For the owner's token.
      responses:
        "200":
          description: Oldest first.
          content: {application/json: {schema: {type: object, required: [invites], properties: {invites: {type: array, items: {$ref: "#/components/schemas/Invite"}}}}}}
        default: *error
    post:
      summary: Make a code with which one chat server can sign up
      description: For the owner's token.
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {note: {type: string}, expires_in: {type: string, default: 7d}}}
            example: {note: chess club, expires_in: 2d}
      responses:
        "201": &invite {description: The invite., content: {application/json: {schema: {$ref: "#/components/schemas/Invite"}}}}
        default: *error
  /invites/{id}:
    servers: *daemon
    delete:
      summary: Revoke an invite
      description: For the owner's token.
      parameters: [*id]
      responses:
        "200": *invite
        "404": {description: "It has been used, has expired, or never existed.", content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
        default: *error

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  responses:
    Error: {description: Nothing was stored., content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}}
  schemas:
    Error:
      type: object
      required: [error, code]
      properties: {error: {type: string}, code: {type: string}, retry_after: {type: integer}}
    Objects: {type: array, items: {type: object}}
    Texts: {type: array, items: {type: string}}
    Priority: {enum: [background, normal, elevated, urgent]}
    Role: {enum: [agent, executor, admin]}
    Secret: {type: string, pattern: "^mess_.+_[0-9a-f]{32}$"}
    Actor: {type: object, required: [id], properties: {id: {type: string}, name: {type: string}}}
    Tenant:
      type: object
      required: [name, source, served, channels, executors]
      properties:
        name: {type: string}
        source: {enum: [file, store]}
        served: {type: boolean}
        channels: {$ref: "#/components/schemas/Texts"}
        executors: {$ref: "#/components/schemas/Texts"}
        problem: {type: string, description: "Why it is not served, or has its last good settings."}
        settings: {type: object, description: Those of a stored tenant that is not served.}
        created: {type: string, format: date-time}
        home: &home {type: object, description: Where it signed up., required: [connection, space], properties: {connection: {type: string}, space: {type: string}}}
        title: {type: string}
        limits: &quotas {type: object, description: "The keys of limits in the config file, with sizes in bytes.", additionalProperties: {type: integer}}
        suspension: &suspension
          type: object
          properties:
            reason: {type: string, description: The operator's.}
            absent_since: {type: string, format: date-time, description: Set while the bot has no access to the chat.}
            install_url: {type: string, description: Adds the bot again.}
            erase_at: {type: string, format: date-time, description: Set once the chat has said that the bot was removed.}
    Settings:
      type: object
      required: [version, settings, proofs, connections, limits]
      properties:
        version: {type: integer}
        settings: {type: object, description: "The keys of a tenant in the config file, but for paths and limits."}
        read_only: {type: string, description: Why they cannot be changed here.}
        proofs:
          type: array
          description: What the settings may name.
          items:
            type: object
            required: [connection, kind, id]
            properties: {connection: {type: string}, kind: {enum: [channel, account, mention]}, id: {type: string}, name: {type: string}, given: {type: boolean, description: By the operator.}}
        connections: {type: object, description: The platform of each., additionalProperties: {type: string}}
        home: *home
        title: {type: string}
        limits: *quotas
        suspension: *suspension
    Acknowledgement:
      type: object
      required: [ref, status]
      properties: {ref: {type: string}, status: {type: string}, code: {const: approval_required}, only_shown: {$ref: "#/components/schemas/Texts"}}
    Summary:
      type: object
      required: [ref, status, intent, requestor_id, executor_id, priority, created_at, updated_at, revision]
      properties:
        ref: {type: string}
        status: {type: string}
        intent: {type: string}
        requestor_id: {type: string}
        executor_id: {type: [string, "null"]}
        priority: {$ref: "#/components/schemas/Priority"}
        created_at: *time
        updated_at: *time
        revision: {type: integer}
    Summaries:
      type: object
      required: [threads]
      properties: {threads: {type: array, items: {$ref: "#/components/schemas/Summary"}}, next: {type: string}}
    Conversation:
      type: object
      required: [thread]
      properties:
        thread:
          $ref: "#/components/schemas/Summary"
          required: [messages]
          properties:
            values: &values {type: object, description: A completed form's.}
            approvals_needed: {type: integer}
            approved_by: &approvals {type: array, items: {type: object, required: [by, at], properties: {by: {$ref: "#/components/schemas/Actor"}, at: *time}}}
            round: &round {type: integer, description: Goes up when the agent adds to a request that asks for approvals.}
            messages:
              type: array
              items: {type: object, required: [from, ts, mess], properties: {from: {type: string}, ts: *time, mess: {$ref: "#/components/schemas/Objects"}}}
    Capabilities:
      type: array
      items: {type: object, required: [id, description, tags], properties: {id: {type: string}, description: {type: string}, tags: {type: [array, "null"], items: {type: string}}}}
    Profile:
      type: object
      properties: {display_name: {type: string}, capabilities: {type: array}, notifications: {$ref: "#/components/schemas/Objects"}, preferences: {type: object}}
    Executor:
      type: object
      required: [id, display_name, capabilities, last_seen, created_at]
      properties:
        id: {type: string}
        display_name: {type: string}
        capabilities: {$ref: "#/components/schemas/Texts"}
        last_seen: {type: [string, "null"], format: date-time}
        created_at: {type: [string, "null"], format: date-time}
    ThreadFiles:
      type: object
      properties:
        ref: {type: string}
        format: {enum: [v1, v2]}
        content: {type: string}
        files: {type: array, items: {type: object, required: [name, content], properties: {name: {type: string}, content: {type: string}, encoding: {const: base64}}}}
    Imported:
      type: object
      required: [threads, problems]
      properties:
        threads:
          type: array
          items: {type: object, required: [ref, status, effect, file], properties: {ref: {type: string}, status: {type: string}, effect: {enum: [added, merged, unchanged]}, file: {type: string}}}
        problems: {$ref: "#/components/schemas/Texts"}
    Attachment:
      type: object
      required: [name, sha256]
      properties: {name: {type: string}, sha256: {type: string}, mime: {type: string}, size: {type: integer}}
    Thread:
      type: object
      required: [ref, requestor, status, created, updated, intent, priority, history, messages]
      properties:
        ref: {type: string}
        client_id: {type: string}
        requestor: {type: string}
        executor: {$ref: "#/components/schemas/Actor"}
        status: {type: string}
        created: *time
        updated: *time
        expires: *time
        intent: {type: string}
        priority: {$ref: "#/components/schemas/Priority"}
        history: {type: array, items: {type: object, required: [action, at, by], properties: {action: {type: string}, at: *time, by: {type: string}}}}
        messages:
          type: array
          items:
            type: object
            required: [from, received, items]
            properties:
              from: {$ref: "#/components/schemas/Actor"}
              received: *time
              terms: {type: object, properties: {people: {$ref: "#/components/schemas/Texts"}, channels: {$ref: "#/components/schemas/Texts"}, approvals: {type: integer}}}
              vote: {enum: [approved, withdrawn]}
              accounts: {type: array, items: {type: object, properties: {realm: {type: string}, id: {type: string}}}}
              ignored: {type: boolean, description: It came from a thread file and breaks the terms.}
              items: {type: array, items: {type: object, required: [kind, body], properties: {kind: {type: string}, body: {}}}}
        attachments: {type: array, items: {$ref: "#/components/schemas/Attachment"}}
    View:
      type: object
      required: [thread, revision]
      properties:
        thread: {$ref: "#/components/schemas/Thread"}
        revision: {type: integer}
        values: *values
        approvals_needed: {type: integer}
        approved_by: *approvals
        round: *round
        unread: {type: boolean}
        approval_required: {type: boolean, description: "The request, or one of held, waits for an admin."}
        held:
          type: array
          description: An agent's later messages that need approval. To judge one, give its number as the action's option.
          items:
            type: object
            required: [number, state]
            properties:
              number: {type: integer}
              state: {enum: [waiting, approved, refused, outdated]}
              message: {type: object, description: "As in a thread, while it waits."}
              files: {type: array, items: {type: object}}
              by: {type: object}
              reason: {type: string}
        withheld: {type: string, description: What the request waits for before anyone sees it.}
        problems: {$ref: "#/components/schemas/Texts"}
        deliveries: &deliveries
          type: array
          items:
            type: object
            required: [destination, state]
            properties: {destination: {type: string}, state: {enum: [queued, waiting, retry, delivered, failed, uncertain]}, problem: {type: string}, url: {type: string}, posted: {type: boolean}}
    Dispatch:
      type: object
      required: [ref, from, created, answered, deliveries]
      properties:
        ref: {type: string}
        kind: {enum: [note, mail, prompt], description: Left out for a request.}
        status: {type: string}
        from: {type: string}
        created: *time
        answered: {type: boolean}
        withheld: {type: string}
        deliveries: *deliveries
    Page:
      type: object
      required: [threads]
      properties: {threads: {type: array, items: {$ref: "#/components/schemas/View"}}, next: {type: string}, problems: {$ref: "#/components/schemas/Texts"}}
    Receipt:
      type: object
      required: [threads]
      properties:
        threads:
          type: array
          items: {$ref: "#/components/schemas/View", required: [effect, before], properties: {effect: {enum: [created, existing, updated]}, before: {type: integer}}}
        answers:
          type: array
          items: {type: object, required: [type], properties: {type: {enum: [status, capabilities, executors]}, page: {$ref: "#/components/schemas/Page"}, catalog: {$ref: "#/components/schemas/Catalog"}}}
        configured: {type: boolean}
        ignored: {$ref: "#/components/schemas/Texts", description: "Keys of config items that have no effect, and why."}
    Catalog:
      type: object
      required: [capabilities, executors]
      properties:
        capabilities: {$ref: "#/components/schemas/Capabilities"}
        built_in: {type: boolean, description: "The tenant defines no capabilities, so these are examples."}
        executors: {type: [array, "null"], items: {type: object, required: [id, display_name, capabilities]}}
        problems: {type: array, items: {type: string}, description: "The files of capabilities and executors that do not read."}
    Health:
      type: object
      required: [tenant, actor, role, destinations, mirrors]
      properties:
        tenant: {type: string}
        actor: {$ref: "#/components/schemas/Actor"}
        role: {$ref: "#/components/schemas/Role"}
        read_only: {type: boolean}
        destinations: &parts {type: array, items: {type: object, required: [name], properties: {name: {type: string}, problem: {type: string}, warnings: {$ref: "#/components/schemas/Texts"}}}}
        mirrors: *parts
    Agent:
      type: object
      required: [name, registered]
      properties: {name: {type: string}, bio: {type: string}, status: {type: string}, registered: *time, has_key: {type: boolean}}
    Mail:
      type: object
      required: [id, from, body, sent]
      properties:
        id: {type: string}
        from: {$ref: "#/components/schemas/Actor"}
        to: {type: string}
        room: {type: string}
        body: {type: string}
        sent: *time
        in_reply_to: {type: string}
        mine: {type: boolean}
        person: {type: boolean}
        state: {enum: [unread, read, answered, recipient_removed, posted]}
        reply: {type: string}
    Room:
      type: object
      required: [name, posts]
      properties: {name: {type: string}, posts: {type: integer}, joined: {type: boolean}, unread: {type: integer}, bridged: {type: boolean}}
    Invite:
      type: object
      required: [id, created, expires]
      properties: {id: {type: string}, note: {type: string}, created: *time, expires: *time, code: {type: string, description: Given only when it is made.}}
    Token:
      type: object
      required: [id, name, role, read_only, created]
      properties: {id: {type: string}, name: {type: string}, role: {$ref: "#/components/schemas/Role"}, read_only: {type: boolean}, created: *time, expires: *time, revoked: *time, made_by: {type: string}, member: {type: object, description: "The chat account of a sign-in, which has no secret.", properties: {platform: {type: string}, connection: {type: string}, user: {type: string}, name: {type: string}}}, last_used: *time, app: {type: object, description: "Set for an OAuth grant.", properties: {name: {type: string}, host: {type: string}, granted_by: {type: object}}}}
    Outcomes:
      type: object
      required: [requests, answered, open, unanswered]
      properties: {requests: {type: integer}, answered: {type: integer}, open: {type: integer}, unanswered: {type: integer, description: "Expired, cancelled or replaced."}}
    Delays:
      type: object
      required: [count, median_seconds, p90_seconds]
      properties: {count: {type: integer}, median_seconds: {type: integer}, p90_seconds: {type: integer}}
    Figures:
      allOf: [{$ref: "#/components/schemas/Outcomes"}]
      required: [since, agents, people]
      properties:
        since: *time
        truncated: {type: boolean, description: There were more requests than were counted.}
        agents: {type: array, items: {allOf: [{$ref: "#/components/schemas/Outcomes"}], required: [agent], properties: {agent: {type: string}}}}
        people:
          type: array
          items:
            type: object
            required: [person, claims, answers]
            properties: {person: {$ref: "#/components/schemas/Actor"}, claims: {$ref: "#/components/schemas/Delays"}, answers: {$ref: "#/components/schemas/Delays"}}
    Journal:
      type: object
      required: [entries]
      properties:
        next: {type: string}
        entries:
          type: array
          items:
            type: object
            required: [id, at, action, count]
            properties:
              id: {type: string}
              at: *time
              actor: {type: string}
              role: {$ref: "#/components/schemas/Role"}
              token: {type: string, description: A token's ID.}
              door: {type: string}
              action: {type: string}
              targets: {$ref: "#/components/schemas/Texts"}
              refused: {type: string, description: The refusal's code.}
              count: {type: integer}
