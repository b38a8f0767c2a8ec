import pLimit from 'p-limit';
import {
  type Command,
  type CommandResult,
  type Connection,
  type Target,
  Unreachable,
} from '../../clients/ssh/connection.js';
import { OverkubeError } from '../../core/errors.js';
import type { Run } from '../../core/run.js';
import type { Host, ScriptOptions } from './host.js';
import { lastWord, Transcript } from './last-word.js';
import { changingScript, readingScript, type Script, script } from './script.js';

// sshd allows ten sessions on a connection.
const SESSIONS = 8;
const ATTEMPTS = 3;
const LOGIN_PATIENCE_SECONDS = 90;

/** A host behind one SSH connection, which is made when needed and made again when it drops. */
export class SshHost implements Host {
  readonly name: string;
  readonly #sessions = pLimit(SESSIONS);
  #connection: Promise<Connection> | undefined;
  #lastFailure: string | undefined;

  constructor(
    private readonly run: Run,
    private readonly target: Target,
    private readonly open: () => Promise<Connection>,
    private readonly patienceSeconds: () => number,
  ) {
    this.name = target.name;
  }

  /** One attempt, shared with whoever else is waiting for it. */
  async tryConnect(): Promise<Connection> {
    this.#connection ??= this.open();
    const attempt = this.#connection;
    try {
      const connection = await attempt;
      if (!connection.closed) return connection;
    } catch (error) {
      if (this.#connection === attempt) this.#connection = undefined;
      throw error;
    }
    if (this.#connection === attempt) this.#connection = undefined;
    return this.tryConnect();
  }

  connect(seconds: number = this.patienceSeconds()): Promise<Connection> {
    const waiting = { what: `SSH at ${this.target.address}`, node: this.name, why: () => this.#lastFailure };
    return this.run.waiting(waiting, () => this.#connect(seconds));
  }

  async #connect(seconds: number): Promise<Connection> {
    const began = this.run.clock.now();
    let refusedSince: number | undefined;
    for (;;) {
      this.run.throwIfStopped();
      try {
        return await this.tryConnect();
      } catch (error) {
        if (!(error instanceof Unreachable)) throw error;
        this.#lastFailure = error.message;
        const now = this.run.clock.now();
        // A booting machine refuses logins for a moment. One that goes on refusing has other keys.
        refusedSince = error.loginRefused ? (refusedSince ?? now) : undefined;
        if (now - began >= seconds * 1000 || now - (refusedSince ?? now) >= LOGIN_PATIENCE_SECONDS * 1000) {
          throw this.#unreachable(error);
        }
        await this.run.sleep(now - began < 30_000 ? 250 : 2000);
      }
    }
  }

  #unreachable(error: Unreachable): OverkubeError {
    const { name, address, user } = this.target;
    return new OverkubeError('host', `Cannot reach ${name} as ${user}@${address} over SSH: ${error.message}.`, {
      cause: error,
      hint: error.loginRefused
        ? "Check ssh.user, and that your key is one of the cluster's ssh.authorizedKeys."
        : `Check that ssh.allowedCidrs covers your address. \`overkube logs ${name}\` shows its console.`,
    });
  }

  disconnect(): void {
    this.#connection?.then(
      (connection) => connection.close(),
      () => undefined,
    );
    this.#connection = undefined;
  }

  /** Runs a command line as the login user, once. */
  async exec(command: Command, seconds?: number, title = command.step): Promise<CommandResult> {
    const connection = await this.connect();
    this.run.throwIfStopped();
    const result = await this.run.within(seconds, connection.exec(command));
    if (result) return result;
    this.run.throwIfStopped();
    throw new OverkubeError('timeout', `${this.name}: the step "${title}" did not end within ${seconds} s.`);
  }

  /** Runs a command line as root, once, and fails unless it succeeds. */
  async asRoot({ title, ...command }: Command & { line: string; title?: string }, seconds: number): Promise<string> {
    const { step } = command;
    const began = this.run.clock.now();
    const line = this.target.user === 'root' ? command.line : `sudo -n ${command.line}`;
    const { status, stdout, ...result } = await this.#sessions(() => this.exec({ ...command, line }, seconds, title));
    const stderr = (command.stderr instanceof Transcript && command.stderr.text) || result.stderr;
    this.run.emit({
      type: 'debug',
      message: `${this.name}: ${step}: exit ${status} in ${this.run.clock.now() - began} ms`,
    });
    if (status === 0) return stdout;
    const end = stderr
      .trimEnd()
      .split('\n')
      .slice(-20)
      .map((text) => `\n  ${text.slice(0, 500)}`);
    throw new OverkubeError(
      'host',
      `${this.name}: the step "${title ?? step}" failed with exit status ${status}.${stderr.trim() && end.join('')}`,
      {
        hint: `Fix the cause and run the command again. \`overkube logs ${this.name}\` may tell more.`,
      },
    );
  }

  /** A change keeps its output on the host until it ends. */
  async #outputOfChange(): Promise<string> {
    const step = script('logs/read-step');
    return this.asRoot({ step: step.name, line: 'bash -s', stdin: readingScript(step) }, 10);
  }

  async #script(title: string, step: Script, seconds: number, isChange: boolean): Promise<string> {
    const stdin = isChange ? changingScript(step, seconds) : readingScript(step);
    for (let attempt = 1; ; attempt++) {
      const stderr = new Transcript();
      const why = async (): Promise<string | undefined> =>
        lastWord(isChange ? await this.#outputOfChange() : stderr.text);
      try {
        return await this.run.waiting({ what: `the step "${title}"`, node: this.name, why }, () =>
          this.asRoot({ step: step.name, title, line: 'bash -s', stdin, stderr }, seconds),
        );
      } catch (error) {
        if (!(error instanceof Unreachable)) throw error;
        if (attempt === ATTEMPTS) throw this.#unreachable(error);
        await this.run.sleep(500 * attempt);
      }
    }
  }

  read(title: string, script: Script, { seconds = 120 }: ScriptOptions = {}): Promise<string> {
    return this.#script(title, script, seconds, false);
  }

  change(title: string, script: Script, { seconds = 900 }: ScriptOptions = {}): Promise<string> {
    return this.#script(title, script, seconds, true);
  }
}
