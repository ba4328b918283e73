import type { Command } from 'commander';
import { invalidArgument } from '../../base/problem.ts';
import type { Place } from '../../model/api/place.ts';

export interface PlaceOptions {
  container?: string[];
  component?: string;
  path?: string;
  tagPath?: string;
}

export function withCustomFlags(command: Command): Command {
  return command
    .option('--component <name>', 'only this component of a custom resource, such as worker')
    .option('--path <path>', 'the field of a custom resource that holds the image, such as spec.image')
    .option('--tag-path <path>', 'the field that holds the tag, where --path holds only the repository');
}

export function placeOf({ container: containers, component, path, tagPath }: PlaceOptions): Place | undefined {
  if (tagPath && !path)
    throw invalidArgument('--tag-path needs --path.', 'Name the field that holds the repository too.');
  const given = Object.entries({ containers, component, path, tagPath }).filter(([, value]) => value !== undefined);
  return given.length > 0 ? Object.fromEntries(given) : undefined;
}
