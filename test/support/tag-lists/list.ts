import type { Selection } from '../../../src/model/api/selection.ts';

/**
 * A repository's tags, in the shapes that its publisher uses, and the answer that the publisher would give. The answers
 * are model-labelled.
 *
 * The running tag is listed too. `tag@2024-03-01` was built on that day, and `tag=other` holds the image of a tag that
 * stands before it. The answer is a tag, a reason, or a tag and the reason of its warning.
 */
export type TagList = [publisher: string, running: string, asked: string | Selection, tags: string, answer: string];
