import * as z from 'zod';
import type { KindDefinition } from './crd.ts';
import { text } from './fields.ts';
import { sandboxSchema } from './image-pull.ts';
import type { KubeObject } from './objects.ts';

const taskSchema = z.object({
  namespace: text('The namespace that the pull is for.'),
  image: text('The full reference.'),
  digest: text('The content that is expected.').optional(),
  policy: text('Always or IfNotPresent.'),
  timeoutSeconds: z.int().describe('How long the pull may take.'),
  batch: text('The tasks of a batch run one at a time, and are reported in one write.'),
  sandbox: sandboxSchema.describe('Passed to the runtime.').optional(),
  sealed: z
    .object({ to: text("The agent's key."), box: text('Ciphertext.') })
    .describe("Logins that only this node's running agent can open, and only until it has finished.")
    .optional(),
});

const resultSchema = z.object({
  state: text('Accepted, Pulled, Failed, TimedOut or RuntimeDown.'),
  imageId: text('What the runtime holds under that reference.').optional(),
  message: text("The runtime's words.").optional(),
});

const specSchema = z.object({
  tasks: z.record(z.string(), taskSchema).describe('Pulls to make, by ID. The controller writes them.').optional(),
});

const statusSchema = z.object({
  agent: z
    .object({
      version: text("The agent's version."),
      socket: text("The runtime's socket."),
      key: text('A public key, whose private half never leaves the memory of the agent.'),
    })
    .describe('Absent once the agent has stopped.')
    .optional(),
  results: z.record(z.string(), resultSchema).describe('The state of each task, by ID.').optional(),
});

export type AgentTask = z.infer<typeof taskSchema>;
export type AgentResult = z.infer<typeof resultSchema>;

export interface NodeImageSet extends KubeObject {
  spec: z.infer<typeof specSchema>;
  status?: z.infer<typeof statusSchema>;
}

export const nodeImageSetKind: KindDefinition = {
  kind: 'NodeImageSet',
  plural: 'nodeimagesets',
  namespaced: false,
  description: "Internal: the controller's requests to one node's agent, and its answers.",
  spec: specSchema.describe('What the controller asks for.'),
  status: statusSchema.describe('What the agent reports.'),
  columns: [
    { name: 'Agent', jsonPath: '.status.agent.version' },
    { name: 'Socket', jsonPath: '.status.agent.socket' },
  ],
};
