export { foldName } from './redactor.js';
