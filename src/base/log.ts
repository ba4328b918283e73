type LogMethod = (fields: Record<string, unknown>, message: string) => void;

/** Messages are fixed text; whatever varies is a field. */
export type Log = Record<'debug' | 'info' | 'warn' | 'error', LogMethod>;

const drop: LogMethod = () => undefined;

export const silentLog: Log = { debug: drop, info: drop, warn: drop, error: drop };

export const logLevels = ['debug', 'info', 'warn', 'error'];

/** One JSON line for each message, on stderr. */
export function jsonLog(least: string): Log {
  const at = (level: string): LogMethod => {
    if (logLevels.indexOf(level) < logLevels.indexOf(least)) return drop;
    return (fields, msg) =>
      void process.stderr.write(`${JSON.stringify({ level, time: new Date().toISOString(), ...fields, msg })}\n`);
  };
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}
