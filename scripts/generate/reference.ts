import type { Argument, Command, Option } from 'commander';
import { buildProgram } from '../../src/cli/program.ts';
import { ownKinds } from '../../src/controller/features.ts';
import { configSchema } from '../../src/model/api/config.ts';
import { openApiSchema } from '../../src/model/api/crd.ts';
import { apiVersion } from '../../src/model/api/fields.ts';
import { code, fenced, page, prose, table } from './text.ts';

const kindDefinitions = await ownKinds();
/** Commander gives the text that follows the help only by printing it. */
function examplesOf(command: Command): string {
  let printed = '';
  command.configureOutput({
    writeOut: (text) => {
      printed += text;
    },
  });
  command.outputHelp();
  const examples = printed.split('\nExamples:\n')[1]?.trim();
  if (!examples) throw new Error(`The help of ${command.name()} has no examples.`);
  return examples.replace(/^ {2}/gm, '');
}

function commandSection(command: Command): (string | undefined)[] {
  const help = command.createHelp();
  const argumentRow = (argument: Argument): string[] => [code(argument.name()), help.argumentDescription(argument)];
  const optionRow = (option: Option): string[] => [code(option.flags), help.optionDescription(option)];
  return [
    `## ${command.name()}`,
    code(help.commandUsage(command)),
    prose(command.description()),
    fenced('sh', examplesOf(command)),
    table(
      ['Argument or flag', 'Meaning'],
      [
        ...command.registeredArguments.map(argumentRow),
        ...command.options.filter(({ hidden }) => !hidden).map(optionRow),
      ],
    ),
  ];
}

export async function cliPage(): Promise<string> {
  const { commands } = await buildProgram();
  return page(
    'Command line',
    '`landfall` and `kubectl landfall` are the same program. Results go to stdout and progress to stderr. `NO_COLOR` turns colour off. A command that reports no phase exits 0, 1 on failure, or 2 on a wrong call.',
    table(
      ['Command', 'Does'],
      commands.map((command) => [`[${command.name()}](#${command.name()})`, command.summary()]),
    ),
    ...commands.flatMap(commandSection),
  );
}

export interface JsonSchema {
  type?: string;
  description?: string;
  enum?: unknown[];
  anyOf?: JsonSchema[];
  required?: string[];
  properties?: Record<string, JsonSchema>;
  items?: JsonSchema;
  additionalProperties?: JsonSchema | boolean;
}

const entriesOf = ({ additionalProperties }: JsonSchema): JsonSchema | undefined =>
  typeof additionalProperties === 'object' && additionalProperties.type ? additionalProperties : undefined;

function typeOf(schema: JsonSchema): string {
  const entries = entriesOf(schema);
  if (schema.enum) return schema.enum.map((value) => code(String(value))).join(', ');
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(' or ');
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  return entries ? `map of ${typeOf(entries)}` : (schema.type ?? 'any');
}

/** A row for each field. A shape that has been listed is named, not listed again. */
function fieldRows(schema: JsonSchema, path: string, listed = new Map<string, string>()): string[][] {
  const entries = entriesOf(schema);
  if (schema.items) return fieldRows(schema.items, `${path}[]`, listed);
  if (entries) return fieldRows(entries, `${path}.*`, listed);
  const fields = Object.entries(schema.properties ?? {});
  const shape = JSON.stringify(fields);
  const twin = listed.get(shape);
  if (twin && fields.length > 2) return [[code(`${path}.…`), '', `The fields of ${code(twin)}.`]];
  listed.set(shape, path);
  return fields.flatMap(([name, field]) => {
    const at = path ? `${path}.${name}` : name;
    const type = `${typeOf(field)}${schema.required?.includes(name) ? ', required' : ''}`;
    return [[code(at), type, field.description ?? field.items?.description ?? ''], ...fieldRows(field, at, listed)];
  });
}

const fieldTable = (schema: Parameters<typeof openApiSchema>[0] | undefined, path: string): string | undefined =>
  schema && table(['Field', 'Type', 'Meaning'], fieldRows(openApiSchema(schema), path));

export function apiPage(): string {
  const links = [...kindDefinitions.map(({ kind }) => kind), 'Configuration'].map(
    (name) => `[${name}](#${name.toLowerCase()})`,
  );
  return page(
    'API',
    `The kinds are in ${code(apiVersion)}. \`kubectl explain\` gives the same text. A duration is written like \`90s\` or \`1h30m\`, and counts as 50 years at most.`,
    links.join(' · '),
    ...kindDefinitions.flatMap(({ kind, description, namespaced, shortNames, spec, status }) => [
      `## ${kind}`,
      `${prose(description)} ${namespaced ? 'Namespaced' : 'Cluster-scoped'}.${shortNames ? ` Short name: ${shortNames.map(code).join(', ')}.` : ''}`,
      fieldTable(spec, 'spec'),
      fieldTable(status, 'status'),
    ]),
    '## Configuration',
    "The administrator's file: `--config`, `LANDFALL_CONFIG`, or `config` in the chart's values.",
    fieldTable(configSchema, ''),
  );
}
