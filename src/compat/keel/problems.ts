import { type Problem, Refusal } from '../../base/problem.ts';
import { oneLine } from '../../base/text.ts';

export const ignored = (cause: string, fix: string): Problem => ({ reason: 'SettingIgnored', cause, fix });

export const invalid = (cause: string, fix: string): Refusal => new Refusal({ reason: 'InvalidSetting', cause, fix });

export const quoted = (value: string): string => `"${oneLine(value, 100)}"`;
