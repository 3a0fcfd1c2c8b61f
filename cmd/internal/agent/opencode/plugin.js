// {{mark}}
// It runs the handoff programs at each step of a session, and hands them the session's rows in a file
// that they delete once they have read it. A hook that throws would lose the user's prompt, so none does.
// @ts-check
import { spawnSync } from "node:child_process"
import { appendFileSync, mkdirSync, rmSync } from "node:fs"
import { join } from "node:path"

/**
 * @typedef {{id: string, parentID?: string, time: {created: number}}} SessionInfo
 * @typedef {{id: string, sessionID: string, role: string, time: {created: number, completed?: number}, summary?: unknown,
 *   modelID?: string, tokens?: {total?: number}, error?: {name: string, data?: {message?: string}}}} Info
 * @typedef {{filePath?: string, command?: string, description?: string, todos?: unknown, questions?: unknown}} Input
 * @typedef {{exit?: number, answers?: unknown, interrupted?: boolean, files?: {filePath: string, movePath?: string}[]}} Metadata
 * @typedef {{status: string, input: Input, output?: string, error?: string, metadata?: Metadata, time?: unknown}} ToolState
 * @typedef {{id?: string, messageID?: string, type: string, text?: string, synthetic?: boolean, ignored?: boolean,
 *   time?: {end?: number}, tool?: string, callID?: string, state?: ToolState}} Part
 * @typedef {{info: Info, parts: Part[]}} Message
 * @typedef {{info: Info & SessionInfo, part: Part, sessionID: string, messageID: string,
 *   status: {type: string, message: string, next: number}}} Properties
 * @typedef {{tui: {showToast(request: {body: {message: string, variant: string}}): Promise<unknown>},
 *   session: {get(request: {path: {id: string}}): Promise<{data?: SessionInfo}>,
 *     messages(request: {path: {id: string}}): Promise<{data?: Message[]}>}}} Client
 */

const bin = "{{bin}}"
const spool = "{{spool}}"
const unattended = process.argv.includes("run")

// A retry that is further off than this is a usage limit.
const longWait = 30_000

// These print a file. No other command's output is needed whole either: a verdict stands at its end.
const showsFile = /^\s*(cat|head|tail|sed|awk|nl|less|grep|rg|git (show|diff))\b[^;&]*$/
const mostOutput = 8192

class Session {
  /** @param {SessionInfo} info @param {Session | undefined} root */
  constructor(info, root) {
    this.id = info.id
    this.created = info.time.created
    /** @type {Session} the one whose file takes its rows */
    this.root = root ?? this
    this.path = join(spool, this.root.id + ".jsonl")
    this.started = false
    this.calledTool = false
    this.window = 0
    this.briefing = ""
    /** what was typed, if the next prompt is a command's text */
    this.typed = ""
    /** @type {Map<string, string>} what the model is told after a message */
    this.asides = new Map()
    /** @type {Map<string, Info>} */
    this.messages = new Map()
    /** @type {Set<string>} */
    this.written = new Set()
  }

  /** @param {string} key @param {object} row */
  write(key, row) {
    if (this.written.has(key)) return
    this.written.add(key)
    const setting = { v: 1, began: this.root.created, subagent: this.root !== this, script: unattended }
    mkdirSync(spool, { recursive: true, mode: 0o700 })
    appendFileSync(this.path, JSON.stringify({ ...setting, ...row }) + "\n", { mode: 0o600 })
  }

  /** Writes a reply's figures, or its error, once it is over. @param {Info} info */
  writeMessage(info) {
    const { role, time, modelID, tokens, error } = info
    const summary = info.summary === true // a prompt's holds diffs
    this.messages.set(info.id, { id: info.id, sessionID: this.id, role, time, summary })
    if (!time.completed) return
    const failure = error && { name: error.name, data: { message: error.data?.message } }
    this.write(info.id, { info: { role, time, summary, modelID, tokens, error: failure }, window: this.window })
  }

  /** Writes a text once it is whole, and a call when it starts and when it ends. @param {Part} part @param {boolean} live */
  writePart(part, live) {
    const info = this.messages.get(part.messageID ?? "")
    if (!info) return
    if (part.type === "text" && !part.synthetic && !part.ignored && (info.role === "user" || part.time?.end)) {
      const text = (info.role === "user" && this.typed) || part.text
      this.write(`${part.id}`, { info, part: { type: part.type, text, time: part.time } })
    } else if (part.state && part.state.status !== "pending") {
      const key = part.id + part.state.status
      this.calledTool ||= live && !this.written.has(key)
      const { type, tool, callID } = part
      const state = withoutContents(tool, part.state)
      this.write(key, { info, live, part: { type, tool, callID, state } })
    }
  }

  /** @param {Message} message @param {boolean} live */
  writeWhole({ info, parts }, live) {
    this.writeMessage({ ...info, time: { created: info.time.created } })
    for (const part of parts) this.writePart(part, live)
    this.writeMessage(info)
  }
}

/** @param {string | undefined} tool @param {ToolState} state @returns {ToolState} */
function withoutContents(tool, { status, input, output, error, metadata = {}, time }) {
  const { filePath, command, description, todos, questions } = input
  const { exit, answers, interrupted } = metadata
  const files = metadata.files?.map(({ filePath, movePath }) => ({ filePath, movePath }))
  const isWanted = tool === "task" || (tool === "bash" && !showsFile.test(command ?? ""))
  return {
    status,
    time,
    error,
    input: { filePath, command, description, todos, questions },
    metadata: { exit, answers, interrupted, files },
    output: isWanted ? ends(output ?? "") : undefined,
  }
}

/** Cuts between lines, so that no secret is split and then missed. @param {string} output @returns {string} */
function ends(output) {
  if (output.length <= 2 * mostOutput) return output
  const head = output.slice(0, output.lastIndexOf("\n", mostOutput) + 1)
  const tail = output.indexOf("\n", output.length - mostOutput)
  return head + "…" + (tail < 0 ? "" : output.slice(tail))
}

/** @param {string} text @returns {Part} */
const unstored = (text) => ({ type: "text", text, synthetic: true })

/** @param {string} session @returns {Record<string, string>} */
const variables = (session) => ({
  OPENCODE_SESSION_ID: session,
  OPENCODE_PID: `${process.pid}`,
  OPENCODE_UNATTENDED: unattended ? "1" : "",
})

/** @param {string} event @returns {string[]} */
function commandFor(event) {
  if (event === "SessionStart") return ["handoff-load"]
  if (event === "SessionEnd" || event === "PreCompact") return ["handoff-write", "--if-curated"]
  return ["handoff-stop"]
}

class Plugin {
  /** @param {string} directory @param {Client} client */
  constructor(directory, client) {
    this.directory = directory
    this.client = client
    /** @type {Map<string, Session>} */
    this.sessions = new Map()
  }

  /** It blocks, so that no row is written while a program reads and deletes the file.
   * @param {Session} session @param {string[]} command @param {string} input */
  run(session, [program, ...args], input) {
    const env = { ...process.env, ...variables(session.root.id) }
    const result = spawnSync(join(bin, program), ["--agent", "opencode", ...args], {
      input,
      env,
      cwd: this.directory,
      encoding: "utf8",
      timeout: 20_000,
    })
    const isUninstalled = result.error && "code" in result.error && result.error.code === "ENOENT"
    if (isUninstalled) rmSync(session.path, { force: true })
    return result
  }

  /** Returns what the model is to be told.
   * @param {Session} session @param {string} event @param {Record<string, string>} fields @returns {string} */
  hook(session, event, fields = {}) {
    const payload = { event, session: session.root.id, cwd: this.directory, ...fields }
    const { stdout } = this.run(session, commandFor(event), JSON.stringify(payload))
    /** @type {{systemMessage?: string, hookSpecificOutput?: {additionalContext: string}}} */
    const reply = JSON.parse(stdout || "{}")
    if (reply.systemMessage) {
      this.client.tui.showToast({ body: { message: reply.systemMessage, variant: "info" } }).catch(() => {})
    }
    return reply.hookSpecificOutput?.additionalContext ?? ""
  }

  /** @param {SessionInfo} info @returns {Session} */
  add(info) {
    const session = new Session(info, this.sessions.get(info.parentID ?? "")?.root)
    this.sessions.set(info.id, session)
    return session
  }

  /** Takes a session's first prompt in this process as its start. @param {string} id @returns {Promise<Session | undefined>} */
  async start(id) {
    let session = this.sessions.get(id)
    if (session?.started) return session
    if (!session) {
      const { data: info } = await this.client.session.get({ path: { id } })
      if (!info) return
      session = this.add(info)
    }
    session.started = true
    if (session.root !== session) {
      session.briefing = this.hook(session, "SubagentStart")
      return session
    }
    const { data: earlier = [] } = await this.client.session.messages({ path: { id } })
    rmSync(session.path, { force: true })
    for (const message of earlier) session.writeWhole(message, false)
    const isCopy = earlier.length > 0 && earlier[earlier.length - 1].info.time.created < session.created
    const wasAsked = session.written.size > 0 && earlier.some(({ info }) => info.tokens?.total || info.error)
    let source = wasAsked ? "resume" : "startup"
    if (isCopy) source = "fork"
    session.briefing = this.hook(session, "SessionStart", { source })
    return session
  }

  /** @param {string} id @param {{message: Info, parts: Part[]}} prompt @param {string} typed */
  async prompted(id, { message, parts }, typed) {
    const session = await this.start(id)
    if (!session || session.root !== session) return
    const texts = parts.filter((part) => part.type === "text" && !part.synthetic)
    const prompt = typed || texts.map((part) => part.text).join("\n")
    session.typed = typed
    session.calledTool = false
    session.asides.set(message.id, this.hook(session, "UserPromptSubmit", { prompt }))
  }

  /** Nothing that is added here is stored, so it is added to each request alike. @param {Message[]} messages */
  beforeRequest(messages) {
    const session = this.sessions.get(messages[0].info.sessionID)
    if (!session?.started) return
    const last = messages[messages.length - 1]
    session.writeWhole(last, true)
    if (session.calledTool && session.root === session) {
      session.calledTool = false
      session.asides.set(last.info.id, (session.asides.get(last.info.id) ?? "") + this.hook(session, "PostToolUse"))
    }
    const user = messages[0].info
    for (let i = messages.length - 1; i >= 0; i--) {
      const aside = session.asides.get(messages[i].info.id)
      if (!aside) continue
      const info = { ...user, role: "user", id: messages[i].info.id + "_aside" }
      messages.splice(i + 1, 0, { info, parts: [unstored(aside)] })
    }
    if (session.briefing) messages[0] = { info: user, parts: [unstored(session.briefing), ...messages[0].parts] }
  }

  /** @param {string} id */
  compacting(id) {
    const session = this.sessions.get(id)
    if (!session?.started || session.root !== session) return
    session.calledTool = false
    this.hook(session, "PreCompact")
  }

  /** @param {string} type @param {Properties} properties */
  event(type, { info, part, sessionID, messageID, status }) {
    if (type === "session.created") this.add(info)
    const session = this.sessions.get(sessionID)
    if (!session?.started) return
    if (type === "message.updated") session.writeMessage(info)
    if (type === "message.part.updated") session.writePart(part, true)
    if (session.root !== session) return
    if (type === "message.removed") session.write("removed " + messageID, { undone: session.messages.get(messageID) })
    if (type === "session.idle") this.hook(session, "Stop")
    if (type === "session.compacted") {
      session.asides.clear()
      session.briefing = this.hook(session, "SessionStart", { source: "compact" })
    }
    if (type === "session.status" && status.type === "retry" && status.next - Date.now() > longWait) {
      const error = { name: "APIError", data: { message: status.message } }
      session.write(`retry ${status.next}`, { info: { role: "assistant", time: { created: Date.now() }, error } })
      this.hook(session, "StopFailure", { error: "rate_limit" })
    }
  }

  /** @param {string} id @param {string} notes @param {string} flags @returns {string} */
  save(id, notes, flags) {
    const session = this.sessions.get(id)
    if (!session || session.root !== session) return "Only the main session saves Notes."
    const more = flags.split(/\s+/).filter(Boolean)
    const { stdout, stderr, error } = this.run(session, ["handoff-write", "--notes", "-", ...more], notes)
    return error?.message ?? stdout + stderr
  }

  end() {
    for (const session of this.sessions.values()) {
      if (session.started && session.root === session) this.hook(session, "SessionEnd", { reason: "exit" })
    }
    this.sessions.clear()
  }
}

/** @template {unknown[]} Args @param {(...args: Args) => unknown} hook @returns {(...args: Args) => Promise<void>} */
function safely(hook) {
  return async (...args) => {
    try {
      await hook(...args)
    } catch {}
  }
}

/** @param {{directory: string, client: Client}} given */
async function server({ directory, client }) {
  if (process.env.HANDOFF_DISABLE === "1") return {}
  const plugin = new Plugin(directory, client)
  /** @type {Map<string, string>} */
  const commands = new Map()
  /** @typedef {{sessionID: string}} Of */
  return {
    event: safely((/** @type {{event: {type: string, properties: Properties}}} */ { event }) => plugin.event(event.type, event.properties)),
    "command.execute.before": safely((/** @type {Of & {command: string, arguments: string}} */ input) =>
      commands.set(input.sessionID, `/${input.command} ${input.arguments}`.trim()),
    ),
    "chat.message": safely((/** @type {Of} */ { sessionID }, /** @type {{message: Info, parts: Part[]}} */ prompt) => {
      const typed = commands.get(sessionID) ?? ""
      commands.delete(sessionID)
      return plugin.prompted(sessionID, prompt, typed)
    }),
    "chat.params": safely((/** @type {Of & {agent: string, model: {limit: {context: number, input?: number, output: number}}}} */ input) => {
      const { context, input: most, output } = input.model.limit
      const session = plugin.sessions.get(input.sessionID)
      const isAside = input.agent === "title" || input.agent === "compaction"
      if (session && !isAside) session.window = most ? most - Math.min(output, 20_000) : context - Math.min(output, 32_000)
    }),
    "experimental.chat.messages.transform": safely((/** @type {unknown} */ _, /** @type {{messages: Message[]}} */ { messages }) =>
      plugin.beforeRequest(messages),
    ),
    "experimental.session.compacting": safely((/** @type {Of} */ { sessionID }) => plugin.compacting(sessionID)),
    "shell.env": safely((/** @type {Of} */ { sessionID }, /** @type {{env: Record<string, string>}} */ { env }) =>
      Object.assign(env, variables(plugin.sessions.get(sessionID)?.root.id ?? "")),
    ),
    dispose: safely(() => plugin.end()),
    tool: {
      handoff_save: {
        description: "Save Notes for the next session. Use it only when the user, a command or a reminder tells you to.",
        args: {
          notes: { type: "string", description: "The Notes, in Markdown" },
          flags: { type: "string", description: "Flags for handoff-write, such as --close ID; usually empty" },
        },
        execute: async (/** @type {{notes: string, flags?: string}} */ args, /** @type {Of} */ { sessionID }) =>
          plugin.save(sessionID, args.notes, args.flags ?? ""),
      },
    },
  }
}

// Version 2 of the client calls only setup.
export default { id: "handoff", server, setup() {} }
