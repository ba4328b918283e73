type LogMethod = (fields: Record<string, unknown>, message: string) => void;

/** Messages are fixed text; whatever varies is a field. */
export type Log = Record<'debug' | 'info' | 'warn' | 'error', LogMethod>;

const drop: LogMethod = () => undefined;

export const silentLog: Log = { debug: drop, info: drop, warn: drop, error: drop };
