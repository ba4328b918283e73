export { filesOptions } from './files-options.ts';
export { groupOptions } from './group-options.ts';
export { gitWriter } from './writer.ts';
