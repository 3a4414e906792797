export { ReadonlyVisitor } from './readonly-visitor.js';
export { before } from './transformer.js';
