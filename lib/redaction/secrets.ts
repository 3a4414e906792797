import { type Redactor, redactorFor } from './redactor.js';

export { foldName } from './redactor.js';
export const secretTest = redactorFor;
export const redactSecrets = (json: unknown, redactor: Redactor): unknown => redactor.json(json);
