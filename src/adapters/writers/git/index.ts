export { filesOptions } from './files-options.ts';
export { gitWriter } from './writer.ts';
