import type { Guard } from '../enhancers/guards.js';
import type { Gate } from './gate.js';

/** What `auth` runs at the endpoint, in order, for a person to read. */
export const endpointCheckNames = ({ oauth, guards, auth }: Gate): string[] => [
  ...(oauth ? ['OAuth'] : []),
  ...guards.own.map((guard) => guard.name),
  ...(auth.authenticate ? ['authenticate()'] : []),
];

export const guardNames = ({ replacedGuards }: Gate, guards: Guard[]): string[] =>
  guards.map((guard) => guard.name + (replacedGuards.isReplaced(guard) ? ' (replaced)' : ''));
