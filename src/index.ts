export { parseReference, type Reference } from './model/image/reference.ts';
export { satisfies } from './model/select/range.ts';
